#include "admit/service/certificate.h"

#include <arpa/inet.h>
#include <openssl/ec.h>
#include <openssl/err.h>
#include <openssl/pem.h>
#include <openssl/rand.h>
#include <openssl/x509v3.h>
#include <string.h>

#include "base/text.h"

enum { VERSION_3 = 2 }; /* as X.509 encodes it */

static bool is_address(const char *name)
{
	struct in6_addr address;

	return inet_pton(AF_INET, name, &address) == 1 || inet_pton(AF_INET6, name, &address) == 1;
}

static bool add_extension(X509 *cert, int nid, const char *value)
{
	X509_EXTENSION *extension = X509V3_EXT_conf_nid(NULL, NULL, nid, value);
	bool added = extension && X509_add_ext(cert, extension, -1);

	X509_EXTENSION_free(extension);
	return added;
}

/* The subject holds the serial number, since a bundle's certificates are looked up by subject. */
static bool set_identity(X509 *cert, const char *name)
{
	X509_NAME *subject = X509_get_subject_name(cert);
	char common[64], alternative[300];
	uint64_t serial;

	if (RAND_bytes((unsigned char *)&serial, sizeof serial) != 1)
		return false;
	TEXT_FORMAT(common, "ripstop-admit %016llx", (unsigned long long)serial);
	TEXT_FORMAT(alternative, "%s:%s", is_address(name) ? "IP" : "DNS", name);
	return ASN1_INTEGER_set_uint64(X509_get_serialNumber(cert), serial) &&
	       X509_NAME_add_entry_by_txt(subject, "CN", MBSTRING_ASC, (unsigned char *)common, -1,
					  -1, 0) &&
	       X509_set_issuer_name(cert, subject) &&
	       add_extension(cert, NID_subject_alt_name, alternative);
}

/* It is valid from a day ago, for an API server whose clock is behind. */
static bool fill(X509 *cert, EVP_PKEY *key, const char *name, int64_t now)
{
	return X509_set_version(cert, VERSION_3) && set_identity(cert, name) &&
	       ASN1_TIME_set(X509_getm_notBefore(cert), (now - DAY) / SECOND) &&
	       ASN1_TIME_set(X509_getm_notAfter(cert), (now + CERTIFICATE_LIFE) / SECOND) &&
	       add_extension(cert, NID_basic_constraints, "critical,CA:FALSE") &&
	       add_extension(cert, NID_ext_key_usage, "serverAuth") && X509_set_pubkey(cert, key) &&
	       X509_sign(cert, key, EVP_sha256());
}

static bool drain(BIO *bio, struct buf *out)
{
	char *data;
	long len = BIO_get_mem_data(bio, &data);

	buf_add(out, data, (size_t)len);
	return !out->failed && BIO_reset(bio) == 1;
}

static EVP_PKEY *make_key(void)
{
	EVP_PKEY_CTX *context = EVP_PKEY_CTX_new_id(EVP_PKEY_EC, NULL);
	EVP_PKEY *key = NULL;

	if (context && EVP_PKEY_keygen_init(context) > 0 &&
	    EVP_PKEY_CTX_set_ec_paramgen_curve_nid(context, NID_X9_62_prime256v1) > 0)
		EVP_PKEY_keygen(context, &key);
	EVP_PKEY_CTX_free(context);
	return key;
}

int certificate_make(const char *name, int64_t now, struct buf *cert_pem, struct buf *key_pem,
		     struct error *err)
{
	EVP_PKEY *key = make_key();
	X509 *cert = X509_new();
	BIO *bio = BIO_new(BIO_s_mem());
	bool made = key && cert && bio && fill(cert, key, name, now) &&
		    PEM_write_bio_X509(bio, cert) && drain(bio, cert_pem) &&
		    PEM_write_bio_PrivateKey(bio, key, NULL, NULL, 0, NULL, NULL) &&
		    drain(bio, key_pem);
	const char *reason = ERR_reason_error_string(ERR_get_error());

	ERR_clear_error();
	BIO_free(bio);
	X509_free(cert);
	EVP_PKEY_free(key);
	return made ? 0
		    : error_set(err, "cannot make a certificate for %s: %s", name,
				reason ? reason : "out of memory");
}

bool certificate_is_valid(const char *cert_pem, const char *key_pem, const char *name,
			  int64_t until)
{
	BIO *cert_bio = BIO_new_mem_buf(cert_pem, -1), *key_bio = BIO_new_mem_buf(key_pem, -1);
	char no_password[] = ""; /* without it, OpenSSL would ask the terminal */
	X509 *cert = cert_bio ? PEM_read_bio_X509(cert_bio, NULL, NULL, no_password) : NULL;
	EVP_PKEY *key = key_bio ? PEM_read_bio_PrivateKey(key_bio, NULL, NULL, no_password) : NULL;
	bool valid = cert && key && X509_check_private_key(cert, key) == 1 &&
		     ASN1_TIME_cmp_time_t(X509_get0_notAfter(cert), until / SECOND) > 0 &&
		     (is_address(name) ? X509_check_ip_asc(cert, name, 0)
				       : X509_check_host(cert, name, strlen(name), 0, NULL)) == 1;

	ERR_clear_error();
	EVP_PKEY_free(key);
	X509_free(cert);
	BIO_free(key_bio);
	BIO_free(cert_bio);
	return valid;
}

#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/param.h>
#include <sys/signalfd.h>
#include <termios.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/text.h"
#include "client/client.h"
#include "cmd/ripstop/commands.h"
#include "render/report.h"

/* The alternate screen, with no cursor and no wrapping of long lines. */
#define ENTER "\033[?1049h\033[?25l\033[?7l"
#define LEAVE "\033[?7h\033[?25h\033[?1049l"

static int draw(const char *socket, struct buf *out, struct error *err)
{
	struct client_call call = {.socket = socket, .path = "/v1/status", .timeout = 2 * SECOND};
	json_t *status = client_ask_json(&call, err), *ports;
	const json_t *findings = json_object_get(status, "findings");
	char line[1024];

	call.path = "/v1/ports";
	if ((ports = status ? client_ask_json(&call, err) : NULL)) {
		TEXT_FORMAT(line, "%s: %s  %s", json_get_text(status, "node"),
			    json_get_text(status, "verdict"), json_get_text(ports, "time"));
		buf_clean(out, line);
		buf_puts(out, "\n\n");
		render_top(out, ports);
	}
	for (size_t i = 0; ports && i < json_array_size(findings); i++) {
		const json_t *finding = json_array_get(findings, i);

		TEXT_FORMAT(line, "%-9s %s  %s", json_get_text(finding, "severity"),
			    json_get_text(finding, "subject"), json_get_text(finding, "message"));
		buf_puts(out, i ? "" : "\n");
		buf_clean(out, line);
		buf_putc(out, '\n');
	}
	json_decref(status);
	json_decref(ports);
	return ports ? 0 : -1;
}

/* Overwrites in place, as far as the screen goes, so that nothing flickers or scrolls. */
static void paint(const char *text)
{
	struct winsize size = {0};
	struct buf screen = {0};
	int rows = ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_row ? size.ws_row : 24;

	for (int row = 1; row <= rows; row++) {
		int len = (int)strcspn(text, "\n");

		buf_printf(&screen, "\033[%dH\033[K%.*s", row, len, text);
		text += len + (text[len] == '\n');
	}
	file_write_all(STDOUT_FILENO, screen.data, screen.len);
	buf_free(&screen);
}

/* Returns false on a signal, a 'q' or the end of the input. */
static bool pause_for(int64_t interval, int signals)
{
	struct pollfd fds[] = {{signals, POLLIN, 0}, {STDIN_FILENO, POLLIN, 0}};
	char key;

	if (poll(fds, 2, (int)MIN(interval, HOUR)) <= 0)
		return true;
	return !fds[0].revents && read(STDIN_FILENO, &key, 1) == 1 && key != 'q';
}

static void follow(const char *socket, int64_t interval, const struct termios *before)
{
	struct termios keys = *before;
	struct buf frame = {0};
	struct error err;
	sigset_t ending;
	int signals;

	sigemptyset(&ending);
	sigaddset(&ending, SIGINT);
	sigaddset(&ending, SIGTERM);
	sigaddset(&ending, SIGHUP);
	sigprocmask(SIG_BLOCK, &ending, NULL);
	signals = signalfd(-1, &ending, SFD_CLOEXEC);
	keys.c_lflag &= ~(tcflag_t)(ICANON | ECHO);
	keys.c_cc[VSUSP] = keys.c_cc[VQUIT] =
		/* these keys would stop the program without restoring the screen */
		_POSIX_VDISABLE;
	tcsetattr(STDIN_FILENO, TCSANOW, &keys);
	file_write_all(STDOUT_FILENO, ENTER, strlen(ENTER));
	do {
		buf_reset(&frame);
		paint(draw(socket, &frame, &err) < 0 ? err.text : buf_text(&frame));
	} while (pause_for(interval, signals));
	file_write_all(STDOUT_FILENO, LEAVE, strlen(LEAVE));
	tcsetattr(STDIN_FILENO, TCSANOW, before);
	file_close(signals);
	buf_free(&frame);
}

int cmd_top(int argc, char **argv)
{
	const char *socket = NULL;
	int64_t interval = SECOND;
	bool once = false;
	const struct flag flags[] = {
		{"interval", "TIME", "how often to ask the agent (1s)", .duration = &interval},
		{"once", NULL, "print one table, as is done without a terminal", .on = &once},
		CLIENT_SOCKET_FLAG(&socket),
		{0},
	};
	struct termios terminal;
	struct buf out = {0};
	struct error err;

	cli_parse(
		&(struct cli){
			"ripstop top [OPTION...]",
			"Shows each port's traffic, congestion and errors, until q is pressed.\n"
			"The rates are over the agent's last counter interval.",
			flags},
		argc, argv);
	if (draw(socket, &out, &err) < 0)
		return cli_fail(&err);
	if (once || !isatty(STDOUT_FILENO) || tcgetattr(STDIN_FILENO, &terminal) < 0)
		return cli_print(&out, 0);
	buf_free(&out);
	follow(socket, MAX(interval, 100), &terminal);
	return 0;
}

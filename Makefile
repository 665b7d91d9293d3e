# A thin front for meson. `make demo`, `make test` and the others install what they lack.
PREFIX ?= /usr/local
PYTHON ?= /usr/bin/python3
MESON_FLAGS ?=
DAYS ?= 1000
SEED ?= 1
MINUTES ?= 20
FUZZ_SECONDS ?= 600
CACHE = $(or $(XDG_CACHE_HOME),$(HOME)/.cache)/ripstop
PYTEST = $(PYTHON) -m pytest $(PYTEST_FLAGS)

.PHONY: all sanitize newer-spank install demo test test-lab test-ports lint test-threads bench soak campaign fuzz deb clean

all: build/build.ninja
	ninja -C build

build/build.ninja:
	@tools/setup --check build
	meson setup build $(MESON_FLAGS)

build/sanitize/build.ninja: | build/build.ninja
	meson setup build/sanitize -Db_sanitize=address,undefined -Db_lundef=false \
		-Doptimization=1 -Dwerror=true

sanitize: all build/sanitize/build.ninja
	ninja -C build test-programs
	ninja -C build/sanitize all test-programs

install: build/build.ninja
	meson configure build --prefix=$(PREFIX)
	DESTDIR=$(DESTDIR) meson install -C build

demo:
	@tools/setup build demo
	@$(MAKE) --no-print-directory all
	@$(PYTHON) tools/demo.py

test:
	@tools/setup build test
	@$(MAKE) --no-print-directory sanitize
	meson test -C build/sanitize --no-rebuild --print-errorlogs
	$(PYTEST) -n 3 tests/e2e

# Slurm loads only a plugin that was built against its own major version.
build/slurm-24.11/build.ninja: | build/build.ninja
	meson setup build/slurm-24.11 -Dtests=false -Dbuildtype=plain -Dwerror=true \
		-Dc_args=-isystem$(CACHE)/slurm-24.11/headers

newer-spank: build/slurm-24.11/build.ninja
	ninja -C build/slurm-24.11 spank_ripstop.so

test-lab:
	@tools/setup build test lab
	@$(MAKE) --no-print-directory sanitize newer-spank
	$(PYTEST) -n 2 --dist loadfile tests/lab

test-ports:
	@tools/setup build test ports
	tools/lab/port arm64
	tools/lab/port rhel-8
	RIPSTOP_BUILD=build/rhel-8 RIPSTOP_RELEASE=build/rhel-8 $(PYTEST) -n 2 \
		$(addprefix tests/e2e/test_,http_client.py http_server.py agent_storage.py)

build/threads/build.ninja: | build/build.ninja
	meson setup build/threads -Db_sanitize=thread -Db_lundef=false -Doptimization=1

# ThreadSanitizer cannot cope with the address randomisation of recent kernels.
test-threads:
	@tools/setup build test
	@$(MAKE) --no-print-directory all build/threads/build.ninja
	ninja -C build/threads ripstop ripstopd ripstopd-checks tests/full.so tests/hang.so tests/puppet \
		tests/slow_sync.so tests/unkillable.so tests/ripstop_with_helpers \
		tests/ripstopd_with_helpers
	RIPSTOP_BUILD=build/threads TSAN_OPTIONS=suppressions=$(CURDIR)/tests/threads.supp \
		setarch -R $(PYTEST) -n 3 \
		$(addprefix tests/e2e/test_,agent_watching.py agent_spec.py alarms.py reports.py watches.py \
			agent_damage.py agent_storage.py agent_slow_disk.py agent_hung_files.py \
			check_runner.py helpers.py hung_sources.py watches_hung.py)

lint:
	@tools/setup build test lint
	@$(MAKE) --no-print-directory build/build.ninja
	tools/lint

bench:
	@tools/setup build test lab bench
	@$(MAKE) --no-print-directory all
	ninja -C build test-programs
	$(PYTHON) bench/run.py $(BENCH)

soak:
	@tools/setup build test
	@$(MAKE) --no-print-directory all
	PYTHONPATH=tools:tests RIPSTOP_BUILD=build $(PYTHON) bench/soak.py $(MINUTES)

campaign:
	@tools/setup build
	@$(MAKE) --no-print-directory all
	ninja -C build tests/campaign
	build/tests/campaign --days $(DAYS) --seed $(SEED)

build/fuzz/build.ninja: | build/build.ninja
	CC=clang meson setup build/fuzz -Dfuzz=true -Db_sanitize=address,undefined -Db_lundef=false \
		-Doptimization=1 -Dc_args=-fsanitize=fuzzer-no-link

fuzz:
	@tools/setup build fuzz
	@$(MAKE) --no-print-directory build/fuzz/build.ninja
	ninja -C build/fuzz $(patsubst tests/fuzz/%.c,tests/fuzz_%,$(wildcard tests/fuzz/*.c))
	tools/fuzz $(FUZZ_SECONDS)

deb:
	@tools/setup build test deb
	packaging/build-deb

clean:
	rm -rf build

# Set PYTHON to name an interpreter. Otherwise this script finds one.
FIND_PYTHON := PYTHON='$(PYTHON)' sh deploy/find-python.sh
# Most tests spend half their time waiting, so this suits two cores.
WORKERS ?= 3
BIN := .venv/bin
INSTALL := $(BIN)/pip install --quiet --disable-pip-version-check --only-binary :all: --constraint constraints.txt
# pip compiles what it installs, but not an editable project. PYTHONDONTWRITEBYTECODE may be set.
COMPILE := $(BIN)/python -m compileall -q services
# Debian installs nginx in /usr/sbin.
export PATH := $(PATH):/usr/sbin

.PHONY: help install crawl demo test chaos cluster cluster-stop bench bench-wide bench-cluster bench-commands bench-large bench-reports bench-diet bench-controls bench-feeds bench-features bench-freshness bench-scale bench-extraction train-extraction schemas

help:
	@echo "make crawl URL=https://example.com/docs/   crawl a site"
	@echo "make demo                                  crawl a bundled site and serve the console"
	@echo "make install                               set up .venv/bin/crawlsight"
	@echo "make test                                  set up and run all checks and tests"
	@echo "make chaos                                 kill, freeze and restart things during crawls"
	@echo "make cluster, make cluster-stop            start and stop Kafka and Cassandra"
	@echo "make bench                                 compare crawl speed with Scrapy, Crawlee, Colly and wget2"
	@echo "make bench-wide                            crawl thousands of slow hosts, compared with Scrapy"
	@echo "make bench-cluster                         time a crawl on Kafka and Cassandra, compared with Scrapy"
	@echo "make bench-commands                        time status, why and search, and an idle serve"
	@echo "make bench-large                           crawl 100,000 and 1,000,000 generated pages"
	@echo "make bench-reports                         time the API and exports over a million URLs"
	@echo "make bench-diet, make bench-controls       time diet and whatif, or recrawl and pause, at that size"
	@echo "make bench-extraction                      score main-content extraction beside trafilatura"
	@echo "make bench-feeds                           time a feed of 1 GB, and search by access list"
	@echo "make bench-features                        time each feature and interface; ARGS=--cluster for Kafka"
	@echo "make bench-freshness                       compare the revisit policy with a fixed interval"
	@echo "make bench-scale                           time 1 to 8 fetchers on Kafka and Cassandra"
	@echo "make schemas                               rewrite the Avro schemas from the events"

# Keeps .venv if its interpreter suits the back end $(1), and otherwise recreates it.
create_venv = PYTHON=$(BIN)/python sh deploy/find-python.sh $(1) >/dev/null 2>&1 \
	|| { python=$$($(FIND_PYTHON) $(1)) && "$$python" -m venv --clear .venv; }

.venv/with-base: pyproject.toml constraints.txt .python-version
	@$(call create_venv,embedded)
	@echo "Installing Crawlsight into .venv" >&2
	@$(INSTALL) --editable . && $(COMPILE) && touch $@

.venv/with-%: pyproject.toml constraints.txt .python-version
	@$(call create_venv,cluster)
	$(INSTALL) --editable '.[$*]' && $(COMPILE) && touch $@ .venv/with-base

install: .venv/with-base

# Passed through the environment, so that neither make nor the shell expands anything in the URL.
unexport URL
crawl: export CRAWL_URL := $(value URL)
crawl: .venv/with-base
	@$(BIN)/crawlsight crawl $(ARGS) $${CRAWL_URL:+-- "$$CRAWL_URL"}

demo: .venv/with-base
	@$(BIN)/python -m deploy.demo $(ARGS)

test: .venv/with-test
	@sh tests/install-programs.sh
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/pytest -q --numprocesses $(WORKERS) $(ARGS)

chaos: .venv/with-test
	@$(BIN)/python -m tests.chaos $(ARGS)

cluster:
	@python=$$($(FIND_PYTHON)) && "$$python" deploy/local/cluster.py start

cluster-stop:
	@python=$$($(FIND_PYTHON)) && "$$python" deploy/local/cluster.py stop

bench: .venv/with-bench
	@sh tests/install-programs.sh
	$(BIN)/python -m benchmarks.crawl_speed $(ARGS)

bench-cluster: .venv/with-bench
	@sh tests/install-programs.sh
	$(BIN)/python -m benchmarks.cluster_speed $(ARGS)

bench-wide: .venv/with-bench
	@sh tests/install-programs.sh
	$(BIN)/python -m benchmarks.wide_crawl $(ARGS)

bench-extraction: .venv/with-bench
	$(BIN)/python -m benchmarks.extraction_quality

bench-commands: .venv/with-base
	@sh tests/install-programs.sh
	$(BIN)/python -m benchmarks.command_speed $(ARGS)

bench-large: .venv/with-base
	$(BIN)/python -m benchmarks.large_crawl $(ARGS)

bench-reports: BENCHMARK := report_speed
bench-diet: BENCHMARK := diet_speed
bench-controls: BENCHMARK := control_speed
bench-feeds: BENCHMARK := feed_speed
bench-features: BENCHMARK := feature_speed
bench-freshness: BENCHMARK := freshness
bench-scale: BENCHMARK := scale_out
bench-reports bench-diet bench-controls bench-feeds bench-features bench-freshness bench-scale: .venv/with-base
	$(BIN)/python -m benchmarks.$(BENCHMARK) $(ARGS)

schemas: .venv/with-base
	$(BIN)/python -m tests.support.avro_schemas

train-extraction: .venv/with-base
	$(BIN)/python -m benchmarks.extraction_training

# From the repository root: docker build -f deploy/Dockerfile -t crawlsight:0.1.0 .
# Add `--build-arg OCR=eng` to read scanned PDFs in that language.
FROM python:3.14-slim-trixie AS build
ARG OCR=""
WORKDIR /src
COPY LICENSE README.md constraints.txt pyproject.toml ./
COPY schemas schemas
COPY services services
RUN python -m venv /opt/crawlsight \
    && /opt/crawlsight/bin/pip install --no-cache-dir --only-binary :all: --constraint constraints.txt \
        ".${OCR:+[ocr]}"

FROM python:3.14-slim-trixie
ARG OCR=""
# Debian withdraws a version when it publishes a fix, so a pin would break the build.
# hadolint ignore=DL3008
RUN apt-get update \
    && apt-get install --yes --no-install-recommends tini ${OCR:+"tesseract-ocr-$OCR"} \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --uid 10001 --user-group --no-create-home --home-dir /tmp crawlsight \
    && install -d -o 10001 -g 10001 -m 700 /srv/crawlsight/crawlsight-data
COPY --from=build /opt/crawlsight /opt/crawlsight
ENV PATH=/opt/crawlsight/bin:$PATH
# Commands look here for crawlsight.toml and crawlsight-data, so they need no options.
WORKDIR /srv/crawlsight
# Numeric, so that Kubernetes can verify runAsNonRoot.
USER 10001:10001
EXPOSE 8080 9100
# tini reaps orphaned converters. It signals only the service, which shuts down gracefully.
ENTRYPOINT ["tini", "--", "crawlsight"]
CMD ["--help"]

#!/bin/sh
# Installs the system programs and sample sites that the tests and benchmarks use, if apt-get and
# root access are available. Lists the packages that remain missing, which is an error if CI=true.
set -u

missing=""
check_program() { command -v "$1" >/dev/null || missing="$missing $2"; }
check_doc_directory() { [ -d "/usr/share/doc/$1" ] || missing="$missing $2"; }

find_missing_packages() {
    missing=""
    # Cassandra runs on no later Java. Kafka and OpenSearch use the default one.
    .venv/bin/python -c 'from deploy.local.java import *; assert find_java(range(17, 18))' \
        2>/dev/null || missing="$missing openjdk-17-jre-headless"
    check_program mvn maven
    check_program ps procps
    check_program git git
    check_program nginx nginx-light
    check_program wget2 wget2
    check_program chromium chromium
    check_program prometheus prometheus
    check_program soffice libreoffice-writer
    [ -f /usr/share/tesseract-ocr/5/tessdata/eng.traineddata ] || missing="$missing tesseract-ocr-eng"
    check_doc_directory postgresql-doc-15/html postgresql-doc-15
    check_doc_directory python3.11/html python3.11-doc
    check_doc_directory openjdk-17-jre-headless/api openjdk-17-doc
    check_doc_directory apache2-doc/manual apache2-doc
}

find_missing_packages
[ -z "$missing" ] && exit 0

as_root=""
[ "$(id -u)" -eq 0 ] || as_root="sudo -n"
if command -v apt-get >/dev/null && $as_root true 2>/dev/null; then
    echo "Installing:$missing"
    $as_root apt-get update -qq
    # The tests start their own servers. Debian would start each as a daemon on every address.
    policy_file=/usr/sbin/policy-rc.d
    if [ ! -e $policy_file ]; then
        trap '$as_root rm -f $policy_file' EXIT
        trap 'exit 1' HUP INT TERM
        printf '#!/bin/sh\nexit 101\n' | $as_root tee $policy_file >/dev/null
        $as_root chmod +x $policy_file
    fi
    # One at a time, as other releases lack some. Slim images exclude /usr/share/doc by default.
    for package in $missing; do
        $as_root env DEBIAN_FRONTEND=noninteractive apt-get install -qq -y --reinstall \
            --no-install-recommends -o 'Dpkg::Options::=--path-include=/usr/share/doc/*' \
            "$package" >/dev/null
        [ "$package" != prometheus ] || $as_root update-rc.d prometheus disable
    done
    find_missing_packages
    [ -z "$missing" ] && exit 0
fi

echo "Could not install these Debian packages:$missing" >&2
[ "${CI:-}" = true ] && exit 1
echo "The tests that need them are skipped, and listed at the end." >&2

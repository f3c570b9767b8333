import subprocess
import sys
from pkgutil import resolve_name

import pytest

from crawlsight.common.runtime.backend import Deployment
from crawlsight.common.runtime.metrics import MetricsCollector
from crawlsight.common.settings.connections import ConnectionSettings, OpenSearchSettings
from crawlsight.common.system.data_directory import DataDirectory
from crawlsight.launcher.service_registry import SERVICES, list_enabled_services

CORE_SERVICES = ["frontier", "fetcher", "indexer", "reporter"]


@pytest.mark.parametrize("name", SERVICES)
def test_import_paths_name_a_service_and_a_metrics_collector(name):
    assert callable(resolve_name(SERVICES[name].service_class).close)
    assert issubclass(resolve_name(SERVICES[name].metrics_class), MetricsCollector)


def test_sink_is_enabled_only_if_it_is_configured(tmp_path):
    data_directory = DataDirectory(tmp_path)
    assert list_enabled_services(Deployment(data_directory, ConnectionSettings())) == CORE_SERVICES
    connections = ConnectionSettings(opensearch=OpenSearchSettings(url="https://search.test"))
    services = list_enabled_services(Deployment(data_directory, connections))
    assert services == [*CORE_SERVICES, "opensearch"]


def test_importing_the_registry_imports_no_service():
    script = "import sys, crawlsight.launcher.service_registry; print(*sys.modules)"
    imported_modules = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    service_modules = {spec.service_class.partition(":")[0] for spec in SERVICES.values()}
    assert service_modules.isdisjoint(imported_modules)

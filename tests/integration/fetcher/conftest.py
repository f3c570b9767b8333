import pytest

from tests.support.certificates import create_pki


@pytest.fixture
def pki(tmp_path):
    return create_pki(tmp_path)

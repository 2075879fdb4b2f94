import pytest

from tests.support import tiny


@pytest.fixture(scope="module", params=[tiny.RNNT, tiny.TDT], ids=lambda folder: folder.name)
def folder(request):
    return request.param

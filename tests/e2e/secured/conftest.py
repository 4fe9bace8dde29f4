"""One pair of servers for this folder, whose tests kill them or need them to ask for a login."""

import pytest

from local.servers import running
from tests.e2e.secured.certificates import Authority
from tests.e2e.secured.servers import SecuredCassandra, SecuredCluster, SecuredKafka


@pytest.fixture(scope="package")
def authority(tmp_path_factory):
    return Authority(tmp_path_factory.mktemp("certificates"), "trusted")


@pytest.fixture(scope="package")
def servers(tmp_path_factory, authority):
    folder = tmp_path_factory.mktemp("secured")
    kafka = SecuredKafka(folder / "kafka", authority)
    cassandra = SecuredCassandra(folder / "cassandra", authority)
    with running(kafka, cassandra):
        kafka.add_user()
        yield {"kafka": kafka, "cassandra": cassandra}


@pytest.fixture
def deploy(tmp_path_factory, servers, authority):
    def cluster(config, **options):
        folder = tmp_path_factory.mktemp("cluster")
        return SecuredCluster(folder, config, servers, authority, apis=1, **options)

    return cluster

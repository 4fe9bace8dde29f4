import socket
import tomllib
from pathlib import Path

import pytest

from local.cluster import choose_config, run_cluster, write_config
from local.errors import SetupError
from local.servers import Cassandra, Kafka


@pytest.fixture
def taken_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        yield listener.getsockname()[1]


@pytest.mark.parametrize("server", [Kafka, Cassandra])
def test_a_server_does_not_mistake_another_program_for_itself(tmp_path, taken_port, server):
    with pytest.raises(SetupError, match=f"{server.name} needs 127.0.0.1:{taken_port}"):
        server(tmp_path, taken_port).start()


def test_a_taken_api_port_is_named_before_anything_starts(tmp_path, taken_port):
    kafka, cassandra = Kafka(tmp_path / "kafka"), Cassandra(tmp_path / "cassandra")
    with pytest.raises(SetupError, match=f"wakeline api needs 127.0.0.1:{taken_port}"):
        run_cluster(kafka, cassandra, tmp_path, taken_port)
    assert list(tmp_path.iterdir()) == []


def test_the_written_configuration_names_the_servers_and_one_replica(tmp_path):
    kafka, cassandra = Kafka(tmp_path / "kafka"), Cassandra(tmp_path / "cassandra")
    write_config(tmp_path, kafka, cassandra, 8703)
    assert tomllib.loads((tmp_path / "wakeline.toml").read_text()) == {
        "kafka": {"bootstrap_servers": kafka.bootstrap_servers, "replicas": 1},
        "cassandra": {"contact_points": ["127.0.0.1"], "port": cassandra.port, "replicas": 1},
        "chats": {},
        "sandbox": {"url": "http://127.0.0.1:8703", "repositories": "repositories"},
    }


def test_a_configuration_in_the_current_folder_is_preferred(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert choose_config(tmp_path / "cluster") == tmp_path / "cluster" / "wakeline.toml"
    Path("wakeline.toml").touch()
    assert choose_config(tmp_path / "cluster") == Path("wakeline.toml")

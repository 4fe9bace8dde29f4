"""TLS and passwords, against servers that insist on them."""

import asyncio
import secrets
import ssl
from functools import partial

import pytest

from local.errors import SetupError
from local.ports import HOST
from tests.e2e.secured.certificates import Authority
from tests.e2e.secured.servers import CASSANDRA_NAME, CASSANDRA_PASSWORD, KAFKA_PASSWORD
from tests.e2e.topics import Topics, as_json, result_of
from tests.rig.mock_model import calls, says
from tests.rig.world import open_world

WRONG = "not-the-password"


def kafka_options(**options):
    return {"kafka": {"options": {key.replace("_", "."): each for key, each in options.items()}}}


def assert_no_secret(text):
    assert not [each for each in (KAFKA_PASSWORD, CASSANDRA_PASSWORD, WRONG) if each in text]


async def refusal(cluster, command="migrate"):
    with pytest.raises(SetupError, match="exited with status") as failure:
        await cluster.command(command)
    _, line = str(failure.value).splitlines()
    assert_no_secret(line)
    return line


@pytest.fixture(scope="module")
def stranger(tmp_path_factory):
    return Authority(tmp_path_factory.mktemp("certificates"), "stranger")


@pytest.mark.parametrize("mechanism", ["PLAIN", "SCRAM-SHA-512"])
async def test_a_whole_turn_runs_over_tls_with_passwords_from_the_environment(deploy, mechanism):
    login, talkative = kafka_options(sasl_mechanism=mechanism), {"log": {"level": "debug"}}
    async with open_world(partial(deploy, workers=1), login, talkative) as world:
        agent = await world.agent(replies=[[calls("search")], [says("Found it.")]])
        await Topics(world).produce((agent.id.encode(), as_json(id="first", content="Find it.")))
        assert (await result_of(world, agent, "first"))["text"] == "Found it."

        # It does not compress, so it fills the socket and spans hundreds of TLS records.
        text = secrets.token_urlsafe(3_000_000)
        reader = await world.agent()
        await reader.ask(text)
        (message,) = await reader.events("UserMessage")
        assert text.encode() == (await world.api.get(f"{reader.path}/blobs/{message['blob']}")).body

        assert_no_secret("".join(node.new_output() for node in world.deployment.nodes))


async def test_the_shorter_scram_and_a_name_for_cassandras_certificate_work_too(deploy):
    named = {"cassandra": {"tls_server_name": CASSANDRA_NAME}}
    cluster = deploy(kafka_options(sasl_mechanism="SCRAM-SHA-256") | named)
    assert "ready" in await cluster.command("migrate")


def mutual_tls(servers, certificate):
    files = {"ssl_certificate_location": certificate, "ssl_key_location": certificate}
    config = kafka_options(security_protocol="SSL", **files)
    config["kafka"]["bootstrap_servers"] = f"{HOST}:{servers['kafka'].mutual_tls_port}"
    return config


async def test_a_client_certificate_is_a_login_to_kafka(deploy, servers, authority):
    cluster = deploy(mutual_tls(servers, str(authority.issue("client"))))
    assert "ready" in await cluster.command("migrate")


@pytest.mark.parametrize("mechanism", ["PLAIN", "SCRAM-SHA-512"])
async def test_a_wrong_kafka_password_is_named(deploy, mechanism):
    env = {"WAKELINE_KAFKA__OPTIONS__SASL_PASSWORD": WRONG}
    line = await refusal(deploy(kafka_options(sasl_mechanism=mechanism), env=env))
    assert "Authentication with Kafka failed" in line


async def test_a_kafka_that_hangs_up_is_not_said_to_be_merely_down(deploy, servers):
    wrong_protocols = [kafka_options(security_protocol=each) for each in ("PLAINTEXT", "SSL")]
    clusters = map(deploy, [*wrong_protocols, mutual_tls(servers, None)])
    for line in await asyncio.gather(*map(refusal, clusters)):
        assert "kafka.options" in line


async def test_a_kafka_that_another_authority_vouches_for_is_refused(deploy, stranger):
    line = await refusal(deploy(kafka_options(ssl_ca_location=str(stranger.file))))
    assert "TLS to Kafka failed" in line and "certificate verify failed" in line


async def test_a_kafka_certificate_for_another_host_is_refused(deploy, servers):
    alias = {"kafka": {"bootstrap_servers": f"localhost:{servers['kafka'].sasl_port}"}}
    line = await refusal(deploy(alias))
    assert "host name" in line and "certificate verify failed" in line


@pytest.mark.parametrize(
    ("changes", "password", "cause"),
    [
        ({}, WRONG, "Cassandra refused the login"),
        ({"username": None, "password_env": None}, "", "cassandra.username"),
        ({"tls": None, "tls_ca_file": None}, CASSANDRA_PASSWORD, "cassandra.tls"),
        ({"tls_server_name": "other.test"}, CASSANDRA_PASSWORD, "not valid for 'other.test'"),
    ],
    ids=["wrong password", "no login", "no TLS", "wrong name"],
)
async def test_what_cassandra_refuses_is_named(deploy, changes, password, cause):
    cluster = deploy({"cassandra": changes}, env={"CASSANDRA_PASSWORD": password})
    assert cause in await refusal(cluster, "check")


async def test_a_cassandra_that_another_authority_vouches_for_is_refused(deploy, stranger):
    line = await refusal(deploy({"cassandra": {"tls_ca_file": str(stranger.file)}}), "check")
    assert "TLS to Cassandra failed" in line and "certificate verify failed" in line


async def test_a_cassandra_certificate_must_be_for_the_nodes_address(deploy, authority):
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(authority.issue("elsewhere.test"))
    async with await asyncio.start_server(lambda _, to: to.close(), HOST, ssl=context) as other:
        port = other.sockets[0].getsockname()[1]
        line = await refusal(deploy({"cassandra": {"port": port}}), "check")
    assert f"not valid for '{HOST}'" in line and "cassandra.tls_server_name" in line

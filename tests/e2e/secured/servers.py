"""A Kafka and a Cassandra that ask for TLS and a password, and the settings that reach them."""

import re

from confluent_kafka.admin import (
    AdminClient,
    ScramCredentialInfo,
    ScramMechanism,
    UserScramCredentialUpsertion,
)
from msgspec.structs import replace

from local.ports import HOST, free_port
from local.servers import Cassandra, Kafka
from tests.contract.keyspaces import cassandra_settings
from tests.rig.config import merged
from tests.rig.deployment import Cluster
from wakeline_infra.store.cassandra.driver import connecting
from wakeline_schemas.errors import Misconfigured, Unavailable

USER = "wakeline"
KAFKA_PASSWORD = "1_000.50e3"  # as TOML, it would be a number
CASSANDRA_PASSWORD = "correct horse, é"
SECRETS = {
    "WAKELINE_KAFKA__OPTIONS__SASL_PASSWORD": KAFKA_PASSWORD,
    "CASSANDRA_PASSWORD": f"{CASSANDRA_PASSWORD}\n",  # as from a file
}
SCRAM = {
    "SCRAM-SHA-256": ScramMechanism.SCRAM_SHA_256,
    "SCRAM-SHA-512": ScramMechanism.SCRAM_SHA_512,
}
CASSANDRA_NAME = "cassandra.test"

_MODULES = "org.apache.kafka.common.security"


class SecuredKafka(Kafka):
    """Tests look at topics through its plain listener. Wakeline is given only the other two."""

    def __init__(self, folder, authority):
        super().__init__(folder)
        self.sasl_port, self.mutual_tls_port = free_port(), free_port()
        self._settings_of_security = {
            "listener.security.protocol.map": (
                "CONTROLLER:PLAINTEXT,PLAINTEXT:PLAINTEXT,SASL_SSL:SASL_SSL,SSL:SSL"
            ),
            "ssl.keystore.type": "PEM",
            "ssl.keystore.location": authority.issue("kafka.test", HOST),
            "ssl.truststore.type": "PEM",
            "ssl.truststore.location": authority.file,
            "listener.name.ssl.ssl.client.auth": "required",
            "sasl.enabled.mechanisms": ",".join(["PLAIN", *SCRAM]),
            "listener.name.sasl_ssl.plain.sasl.jaas.config": (
                f'{_MODULES}.plain.PlainLoginModule required user_{USER}="{KAFKA_PASSWORD}";'
            ),
            **{
                f"listener.name.sasl_ssl.{each.lower()}.sasl.jaas.config": (
                    f"{_MODULES}.scram.ScramLoginModule required;"
                )
                for each in SCRAM
            },
        }

    def add_user(self):
        admin = AdminClient({"bootstrap.servers": self.bootstrap_servers})
        for mechanism in SCRAM.values():
            info = ScramCredentialInfo(mechanism, 4096)
            change = UserScramCredentialUpsertion(USER, info, KAFKA_PASSWORD.encode())
            admin.alter_user_scram_credentials([change])[USER].result()

    def _prepare(self):
        command, file = super()._prepare(), self.folder / "server.properties"
        listeners = f"SASL_SSL://{HOST}:{self.sasl_port},SSL://{HOST}:{self.mutual_tls_port},"
        text = re.sub("(?m)^listeners=", rf"\g<0>{listeners}", file.read_text())
        more = "".join(f"{key}={value}\n" for key, value in self._settings_of_security.items())
        file.write_text(text + more)
        return command


class SecuredCassandra(Cassandra):
    """It takes no connection without TLS."""

    def __init__(self, folder, authority):
        tls = {
            "enabled": True,
            "optional": False,
            "keystore": str(authority.issue(CASSANDRA_NAME, HOST)),
            "ssl_context_factory": {
                "class_name": "org.apache.cassandra.security.PEMBasedSslContextFactory"
            },
        }
        overrides = {"authenticator": "PasswordAuthenticator", "client_encryption_options": tls}
        super().__init__(folder, overrides=overrides)
        self._trust = {"tls": True, "tls_ca_file": str(authority.file)}

    def _prepare(self):
        java, *arguments = super()._prepare()
        # The first role would come after ten seconds, and each login would cost a tenth of one.
        quick = [
            "-Dcassandra.superuser_setup_delay_ms=0",
            "-Dcassandra.auth_bcrypt_gensalt_log2_rounds=4",
        ]
        return [java, *quick, *arguments]

    def _serves(self):
        first_role = {"username": "cassandra", "password_env": "PASSWORD"}
        settings = replace(cassandra_settings(self), **self._trust, **first_role)
        try:
            with connecting(settings, {"PASSWORD": "cassandra"}) as session:
                session.execute(
                    f"CREATE ROLE IF NOT EXISTS {USER} WITH LOGIN = true AND PASSWORD = %s",
                    [CASSANDRA_PASSWORD],
                )
        except (Misconfigured, Unavailable):
            return False
        session.cluster.shutdown()
        return True


class SecuredCluster(Cluster):
    """Logs in with SCRAM and a password, over TLS, unless `config` or `env` says otherwise."""

    def __init__(self, folder, config, servers, authority, env=None, **sizes):
        kafka, trusted = servers["kafka"], str(authority.file)
        login = {
            "kafka": {
                "bootstrap_servers": f"{HOST}:{kafka.sasl_port}",
                "options": {
                    "security.protocol": "SASL_SSL",
                    "ssl.ca.location": trusted,
                    "sasl.mechanism": "SCRAM-SHA-512",
                    "sasl.username": USER,
                },
            },
            "cassandra": {
                "tls": True,
                "tls_ca_file": trusted,
                "username": USER,
                "password_env": "CASSANDRA_PASSWORD",
            },
        }
        env = SECRETS | (env or {})
        super().__init__(folder, merged(login, config), **servers, env=env, **sizes)
        self.kafka = replace(self.kafka, bootstrap_servers=kafka.bootstrap_servers)

    async def __aexit__(self, *_):
        """What it stored goes with the servers."""
        await self.kill()

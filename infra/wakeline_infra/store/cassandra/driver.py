"""How the driver is set up, and what a failure to connect means. Everything here blocks."""

import logging
import socket
import ssl
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any, Final

from cassandra import (
    AuthenticationFailed,
    ConsistencyLevel,
    DriverException,
    RequestValidationException,
    UnresolvableContactPoints,
)
from cassandra.auth import PlainTextAuthProvider
from cassandra.cluster import (
    EXEC_PROFILE_DEFAULT,
    Cluster,
    DefaultConnection,
    ExecutionProfile,
    NoHostAvailable,
    Session,
)
from cassandra.connection import ConnectionException
from cassandra.policies import (
    ConstantReconnectionPolicy,
    ConstantSpeculativeExecutionPolicy,
    DCAwareRoundRobinPolicy,
    HostDistance,
    TokenAwarePolicy,
)
from cassandra.protocol import ConfigurationException, ErrorMessage
from cassandra.query import tuple_factory

from wakeline_infra.config.secrets import read_secret
from wakeline_schemas.errors import Misconfigured, Unavailable
from wakeline_schemas.settings import CassandraSettings

REQUEST_TIMEOUT_S: Final = 4.0


class _LoginRefused(ConnectionException):  # type: ignore[misc]
    pass


class _RetriedLogin:
    @classmethod
    def factory(cls, *args: Any, **kwargs: Any) -> Any:
        try:
            return super().factory(*args, **kwargs)  # type: ignore[misc]
        except AuthenticationFailed as error:
            # The driver gives up on a node for good after this error, yet a restarted node
            # refuses every password until it can read its roles.
            raise _LoginRefused(str(error)) from error


@contextmanager
def connecting(
    settings: CassandraSettings, environ: Mapping[str, str], connection: type = DefaultConnection
) -> Iterator[Session]:
    """A session, which stays open unless the block fails. Driver errors leave as Wakeline's."""
    _quieten_driver()
    cluster = _cluster(settings, environ, type("Connection", (_RetriedLogin, connection), {}))
    try:
        try:
            yield cluster.connect(wait_for_all_pools=True)
        except NoHostAvailable as error:
            raise _explain(error, cluster, settings) from error
        except (RequestValidationException, ConfigurationException) as error:
            raise Misconfigured(f"Cassandra refused a statement: {one_line(error)}") from error
        except (DriverException, ErrorMessage, ConnectionException) as error:
            raise unavailable(error) from error
    except BaseException:
        cluster.shutdown()
        raise


def local_nodes(session: Session) -> list[Any]:
    """The nodes of this process's data centre, up or down, in an order that all clients share."""
    cluster = session.cluster
    return sorted(
        (
            host
            for host in cluster.metadata.all_hosts()
            if cluster.profile_manager.distance(host) == HostDistance.LOCAL
        ),
        key=lambda host: str(host.host_id),
    )


def unavailable(error: Exception) -> Unavailable:
    return Unavailable(f"Cassandra did not answer ({type(error).__name__}: {one_line(error)}).")


def one_line(error: object) -> str:
    return " ".join(str(error).split())[:300] or type(error).__name__


def _cluster(settings: CassandraSettings, environ: Mapping[str, str], connection: type) -> Cluster:
    profile = ExecutionProfile(
        # A replica as coordinator saves a hop. No name means the contact points' data centre.
        load_balancing_policy=TokenAwarePolicy(DCAwareRoundRobinPolicy(settings.local_dc or "")),
        # Quorums overlap, so a read meets every acknowledged write.
        consistency_level=ConsistencyLevel.LOCAL_QUORUM,
        serial_consistency_level=ConsistencyLevel.LOCAL_SERIAL,
        request_timeout=REQUEST_TIMEOUT_S,
        # A frozen node looks alive for seconds. Meanwhile other nodes are asked as well.
        speculative_execution_policy=ConstantSpeculativeExecutionPolicy(0.2, 2),
        # The default builds a class for every reply.
        row_factory=tuple_factory,
    )
    try:
        return Cluster(
            settings.contact_points,
            port=settings.port,
            auth_provider=_login(settings, environ),
            ssl_context=_tls(settings),
            # Nodes name each other by address, so the driver has no host name to verify.
            ssl_options=settings.tls_server_name and {"server_hostname": settings.tls_server_name},
            execution_profiles={EXEC_PROFILE_DEFAULT: profile},
            connection_class=connection,
            # Version 5 adds framing that is checksummed in Python, and nothing that is used here.
            protocol_version=4,
            # Payloads arrive compressed.
            compression=False,
            # Otherwise the tail of a request can wait 40 ms for an acknowledgement.
            sockopts=[(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)],
            connect_timeout=REQUEST_TIMEOUT_S,
            # The default backs off to ten minutes, and gives up in the end.
            reconnection_policy=ConstantReconnectionPolicy(0.5, max_attempts=None),
            # Heartbeats are how an idle process learns of a restart, and any process of a freeze.
            idle_heartbeat_interval=1,
            idle_heartbeat_timeout=2 * REQUEST_TIMEOUT_S,
            # Routing needs one keyspace's replication, not the schema of the whole cluster.
            schema_metadata_enabled=False,
            # A node that lacks a statement says so, and gets it then. That is quicker to recover.
            reprepare_on_up=False,
            prepare_on_all_hosts=False,
        )
    except UnresolvableContactPoints as error:
        names = ", ".join(settings.contact_points)
        raise Unavailable(f"No name in cassandra.contact_points resolves: {names}.") from error


def _login(settings: CassandraSettings, environ: Mapping[str, str]) -> Any:
    if settings.username is None and settings.password_env is None:
        return None
    if settings.username is None or settings.password_env is None:
        raise Misconfigured("Set both cassandra.username and cassandra.password_env, or neither.")
    password = read_secret(settings.password_env, environ, "cassandra.password_env")
    return PlainTextAuthProvider(settings.username, password)


def _tls(settings: CassandraSettings) -> ssl.SSLContext | None:
    if not settings.tls:
        for key in ("tls_ca_file", "tls_server_name"):
            if getattr(settings, key) is not None:
                raise Misconfigured(f"cassandra.{key} is set, but cassandra.tls is not true.")
        return None
    try:
        return ssl.create_default_context(cafile=settings.tls_ca_file)
    except OSError as error:
        raise Misconfigured(f"cassandra.tls_ca_file cannot be used: {error}") from error


def _explain(error: NoHostAvailable, cluster: Cluster, settings: CassandraSettings) -> Exception:
    causes = list(error.errors.values()) if isinstance(error.errors, dict) else []
    for cause in causes:
        if isinstance(cause, _LoginRefused):
            return Misconfigured(
                "Cassandra refused the login. Check cassandra.username and "
                f"cassandra.password_env: {one_line(cause)}"
            )
        # The driver wraps a TLS error in a plain OSError, and keeps only its text.
        if "[SSL: " in str(cause):
            return Misconfigured(
                "TLS to Cassandra failed. Check cassandra.tls, cassandra.tls_ca_file and "
                f"cassandra.tls_server_name: {one_line(cause)}"
            )
    centres = {host.datacenter for host in cluster.metadata.all_hosts()} - {None}
    if settings.local_dc and not causes and centres and settings.local_dc not in centres:
        return Misconfigured(
            f"cassandra.local_dc is {settings.local_dc}, "
            f"but the cluster has only {', '.join(sorted(centres))}."
        )
    # A node that wants TLS hangs up on a client that has none.
    hint = "" if settings.tls else ". If it is up and wants TLS, set cassandra.tls."
    return Unavailable(
        f"Cassandra is out of reach at {', '.join(settings.contact_points)}, "
        f"port {settings.port}: {one_line(causes[0] if causes else error)}{hint}"
    )


def _quieten_driver() -> None:
    # It logs each attempt to reconnect, some with a traceback. Callers get the errors that matter.
    logger = logging.getLogger("cassandra")
    if logger.level == logging.NOTSET:
        logger.setLevel(logging.CRITICAL)

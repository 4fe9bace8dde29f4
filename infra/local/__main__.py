"""The command line: `python -m local servers`, `cluster` and `install`."""

import argparse
import signal
import sys
from pathlib import Path

from local.cluster import run_cluster, run_servers
from local.errors import SetupError
from local.servers import Cassandra, Kafka


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="python -m local")
    commands = parser.add_subparsers(dest="command", required=True)
    servers = commands.add_parser("servers", help="run Kafka and Cassandra until Ctrl-C")
    cluster = commands.add_parser("cluster", help="the same, with Wakeline on them")
    commands.add_parser("install", help="only download the two servers, for use with no network")
    for command in (servers, cluster):
        command.add_argument(
            "--data", type=Path, default=Path(".wakeline/cluster"), help="for data and logs"
        )
        command.add_argument("--kafka-port", type=int, default=9092)
        command.add_argument("--cassandra-port", type=int, default=9042)
        command.add_argument("--tuned", action="store_true", help="set Cassandra up for benchmarks")
    cluster.add_argument(
        "--port", type=int, default=8700, help="two workers and the sandbox take the next"
    )
    return parser


def main() -> int:
    arguments = _parser().parse_args()
    # SIGINT is listed because a shell starts its background jobs with that signal ignored.
    for stop_signal in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(stop_signal, signal.default_int_handler)
    try:
        _run(arguments)
    except KeyboardInterrupt:
        pass
    except SetupError as error:
        print(error, file=sys.stderr)
        return 1
    return 0


def _run(arguments: argparse.Namespace) -> None:
    if arguments.command == "install":
        Kafka.install()
        Cassandra.install()
        return
    kafka = Kafka(arguments.data / "kafka", arguments.kafka_port)
    cassandra = Cassandra(arguments.data / "cassandra", arguments.cassandra_port, arguments.tuned)
    if arguments.command == "servers":
        run_servers(kafka, cassandra)
    else:
        run_cluster(kafka, cassandra, arguments.data, arguments.port)


if __name__ == "__main__":
    sys.exit(main())

"""Why a client has no connection. A request only times out: the reason goes to `error_cb`."""

from typing import Final

from confluent_kafka import KafkaError, KafkaException

from wakeline_infra.bus.kafka.config import describe

_REFUSALS: Final = {
    KafkaError._AUTHENTICATION: "Authentication with Kafka failed. Check kafka.options",
    # The client words a certificate for another host as it does one from an unknown authority.
    KafkaError._SSL: "TLS to Kafka failed. Check kafka.options, and the certificate's host name",
}


class Causes:
    """An `error_cb`, which runs when its client is polled."""

    def __init__(self) -> None:
        self.refusal: str | None = None
        self._latest: str | None = None

    def __call__(self, error: KafkaError) -> None:
        text = describe(KafkaException(error))
        if advice := _REFUSALS.get(error.code()):
            self.refusal = f"{advice}: {text}"
        elif error.code() != KafkaError._ALL_BROKERS_DOWN:
            self._latest = text

    def clear(self) -> None:
        self.refusal = self._latest = None

    def explain(self, error: KafkaException) -> str:
        # A listener that wants TLS, SASL or a client's certificate may just hang up.
        return self.refusal or (
            f"{self._latest or describe(error)}. If it is up, check that kafka.options has its "
            "listener's security.protocol and login."
        )

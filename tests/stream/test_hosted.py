"""What hosted Kafka asks for: OAuth, MSK's IAM and static membership."""

import json
import sys

import pytest
from kafka.net.sasl import get_sasl_mechanism
from werkzeug import Response

from stream_lda.errors import SettingsError
from stream_lda.settings import KafkaSettings, load_settings
from stream_lda.settings.kafka import OAuthSettings
from stream_lda.stream.clients import KafkaUnavailable, client_options, open_admin
from stream_lda.stream.oauth import NoToken, TokenProvider
from tests.servers import wait_until
from tests.stream.newsroom import FIRST, metric
from tests.stream.test_stepping import ManualClock
from tests.stream.token_server import SECRET, TokenServer

OAUTH = {"security_protocol": "SASL_PLAINTEXT", "sasl_mechanism": "OAUTHBEARER"}
MSK = {"security_protocol": "SASL_SSL", "sasl_mechanism": "AWS_MSK_IAM"}


@pytest.fixture
def tokens():
    with TokenServer(life=100) as server:
        yield server


def test_the_daemon_outlives_its_tokens(own_kafka, tokens, redis_url, open_newsroom, caplog):
    room, tokens.life = open_newsroom(own_kafka, redis_url), 4
    (file := room.directory / "secret").write_text(SECRET + "\n")
    oauth = tokens.settings(
        client_secret=None, client_secret_file=str(file), scope="kafka", extensions={"pool": "p-1"}
    )
    kafka = {
        "brokers": own_kafka.addresses["SASL_PLAINTEXT"],
        "client": room.sections["kafka"]["client"] | OAUTH,
        "oauth": oauth,
    }
    daemon = room.running(kafka=kafka | {"dead_letter_topic": own_kafka.create_topic()})
    so_far = len(tokens.tokens)
    wait_until(lambda: len(tokens.tokens) >= so_far + 2)
    room.send_raw([(None, b"junk")])
    room.await_vectors(room.send(1), daemon)
    wait_until(lambda: metric(daemon, "dead_letters_total") == 1)
    daemon.stop()
    assert tokens.forms[0] == {"grant_type": "client_credentials", "scope": "kafka"}

    checked = room.command("check", kafka=kafka)
    assert checked.exit_code == 0
    shown = caplog.text + checked.output
    assert not any(secret in shown for secret in [SECRET, *tokens.tokens])


def test_a_token_is_kept_then_renewed_early_and_outlasts_its_server(tokens):
    clock = ManualClock()
    provider = TokenProvider(OAuthSettings(**tokens.settings(extensions={"pool": "p-1"})), clock)
    mechanism = get_sasl_mechanism("OAUTHBEARER")(sasl_oauth_token_provider=provider)
    assert mechanism.auth_bytes().decode() == f"n,,\1auth=Bearer {tokens.tokens[0]}\1pool=p-1\1\1"
    clock.sleep(74)
    assert [provider.token()] == tokens.tokens
    clock.sleep(1)
    assert provider.token() == tokens.tokens[1]

    tokens.reply = Response(SECRET, 503)
    clock.sleep(99)
    assert provider.token() == tokens.tokens[1]
    clock.sleep(1)
    with pytest.raises(NoToken) as raised:
        provider.token()
    assert SECRET not in str(raised.value)
    tokens.reply = None
    clock.sleep(1)
    assert provider.token() == tokens.tokens[2]


def test_a_refused_secret_is_named_as_the_cause_and_not_shown(own_kafka, tokens, caplog):
    settings = KafkaSettings(
        brokers=own_kafka.addresses["SASL_PLAINTEXT"],
        client=OAUTH,
        oauth=tokens.settings(client_secret="not-" + SECRET),
    )
    with pytest.raises(KafkaUnavailable, match="invalid_client") as raised:
        open_admin(settings)
    shown = str(raised.value) + caplog.text + repr(settings) + settings.model_dump_json()
    assert SECRET not in shown


def test_the_secret_may_come_from_the_environment(tokens, tmp_path, monkeypatch):
    (file := tmp_path / "settings.toml").write_text(
        f'[kafka.oauth]\ntoken_url = "{tokens.url}"\nclient_id = 12\nextensions.poolId = "p"'
    )
    monkeypatch.setenv("STREAM_LDA_KAFKA__OAUTH__CLIENT_SECRET", "0012")
    oauth = load_settings(file).kafka.oauth
    assert (oauth.client_id, oauth.secret(), oauth.extensions) == ("12", "0012", {"poolId": "p"})


@pytest.mark.parametrize(
    ("client", "changes", "cause"),
    [
        (OAUTH, None, "go together"),
        ({}, {}, "go together"),
        (OAUTH, {"token_url": "http://login.invalid/token"}, "https"),
        (OAUTH, {"token_url": f"https://desk:{SECRET}@login.invalid/"}, "no password"),
        (OAUTH, {"client_secret": None}, "client_secret"),
        (OAUTH, {"client_secret": None, "client_secret_file": "missing"}, "cannot read"),
        (OAUTH, {"extensions": {"pool": "a\1b"}}, "extensions"),
    ],
)
def test_wrong_oauth_settings_are_refused_before_connecting(tokens, client, changes, cause):
    oauth = None if changes is None else tokens.settings(**changes)
    with pytest.raises(SettingsError, match=cause) as raised:
        client_options(load_settings(kafka={"client": client, "oauth": oauth}).kafka)
    assert SECRET not in str(raised.value)
    assert not tokens.forms


@pytest.fixture
def dummy_aws(monkeypatch, tmp_path):
    """botocore is given credentials, and told not to look for any others."""
    monkeypatch.delenv("AWS_PROFILE", raising=False)
    for name, value in {
        "EC2_METADATA_DISABLED": "true",
        "ACCESS_KEY_ID": "AKIDEXAMPLE",
        "SECRET_ACCESS_KEY": SECRET,
        "DEFAULT_REGION": "eu-west-2",
        "CONFIG_FILE": tmp_path / "none",
        "SHARED_CREDENTIALS_FILE": tmp_path / "none",
    }.items():
        monkeypatch.setenv(f"AWS_{name}", str(value))


def test_msk_signs_with_the_credentials_of_the_environment(dummy_aws):
    options = client_options(KafkaSettings(client=MSK))
    sent = get_sasl_mechanism("AWS_MSK_IAM")(host="b-1.invalid", **options).auth_bytes().decode()
    credential = json.loads(sent)["x-amz-credential"].split("/")
    assert credential[:1] + credential[2:4] == ["AKIDEXAMPLE", "eu-west-2", "kafka-cluster"]
    assert SECRET not in sent


def test_msk_says_what_it_lacks(dummy_aws, monkeypatch):
    with pytest.raises(SettingsError, match="SASL_SSL"):
        client_options(KafkaSettings(client=MSK | {"security_protocol": "SASL_PLAINTEXT"}))
    monkeypatch.delenv("AWS_DEFAULT_REGION")
    with pytest.raises(SettingsError, match="AWS_DEFAULT_REGION"):
        client_options(KafkaSettings(client=MSK))
    monkeypatch.setitem(sys.modules, "botocore.session", None)
    with pytest.raises(SettingsError, match=r"stream-lda\[msk\]"):
        client_options(KafkaSettings(client=MSK))


def static(room, name):
    options = {"group_instance_id": name, "session_timeout_ms": 60_000}
    return {"client": room.sections["kafka"]["client"] | options}


def test_a_static_member_restarts_without_a_rebalance(real_kafka, redis_url, open_newsroom, caplog):
    room = open_newsroom(real_kafka, redis_url, partitions=2)
    first = room.running(kafka=static(room, "a"))
    other = room.start(kafka=static(room, "b"), daemon={"role": "scorer"})
    wait_until(lambda: all(f"reading partitions [{p}]" in caplog.text for p in (0, 1)))
    first.stop()
    caplog.clear()
    again = room.start(kafka=static(room, "a"))
    room.await_vectors(room.send(1, partition=0) + room.send(1, partition=1), again)
    room.await_learned(FIRST + 2)
    assert caplog.text.count("reading partitions") == 1
    assert not other.readiness()
    assert room.command("check", kafka=static(room, "a")).exit_code == 0


def test_of_two_replicas_with_one_instance_id_the_older_stops_and_says_why(room):
    older = room.running(kafka=static(room, "a"))
    newer = room.start(kafka=static(room, "a"), daemon={"role": "scorer"})
    wait_until(lambda: not newer.readiness())
    room.await_vectors(room.send(1), newer)
    assert "group_instance_id" in str(room.failure(older))

"""What can be checked of the deployment files without a container engine or a cluster."""

import os
import re
import subprocess
import sys
from pathlib import Path

import kubernetes_validate
import pytest
import yaml

from stream_lda.monitor.metrics import Metrics
from stream_lda.operations.serve.metrics import ServeMetrics
from stream_lda.settings import load_settings

ROOT = Path(__file__).parents[2]
DEPLOY = ROOT / "deploy"
MANUAL = (ROOT / "docs/deployment.md").read_text()
COMPOSE = yaml.safe_load((ROOT / "docker-compose.yml").read_text())["services"]
RULES = yaml.safe_load((DEPLOY / "prometheus/alerts.yml").read_text())["groups"][0]["rules"]
ALERT_TESTS = sorted(DEPLOY.glob("prometheus/alerts*_test.yml"))
ALERTS = {rule["alert"]: rule for rule in RULES if "alert" in rule}
KUSTOMIZATION = yaml.safe_load((DEPLOY / "kubernetes/kustomization.yaml").read_text())
MANIFESTS = [
    manifest
    for file in KUSTOMIZATION["resources"]
    for manifest in yaml.safe_load_all((DEPLOY / "kubernetes" / file).read_text())
]


def test_compose_accepts_the_file(tool):
    assert "stream-lda" in tool("docker-compose", "config", "--services")


def test_compose_publishes_ports_on_loopback_only():
    ports = [port for service in COMPOSE.values() for port in service.get("ports", [])]
    assert len(ports) == 6
    assert all(port.startswith("127.0.0.1:") for port in ports)


def test_compose_mounts_folders_that_exist():
    mounts = [mount for service in COMPOSE.values() for mount in service.get("volumes", [])]
    folders = [ROOT / mount.split(":")[0] for mount in mounts if mount.startswith("./")]
    assert folders
    assert all(folder.is_dir() for folder in folders)


def test_the_daemon_in_compose_is_pointed_at_the_broker_s_inside_listener(monkeypatch):
    for name, value in COMPOSE["stream-lda"]["environment"].items():
        monkeypatch.setenv(name, value)
    kafka = load_settings().kafka
    listeners = COMPOSE["kafka"]["environment"]["KAFKA_ADVERTISED_LISTENERS"]
    assert f"INSIDE://{kafka.brokers}," in listeners
    assert f"--topic {kafka.topic} " in COMPOSE["create-topic"]["command"]


@pytest.mark.parametrize("file", ["Dockerfile", "systemd/stream-lda.service"])
def test_the_state_directory_is_set_by_a_real_setting(file, monkeypatch):
    for name, value in re.findall(r"(STREAM_LDA_DAEMON\w+)=(\S+)", (DEPLOY / file).read_text()):
        monkeypatch.setenv(name, value)
    assert load_settings().daemon.state_dir == Path("/var/lib/stream-lda")


def test_the_entry_point_brings_the_kernels_and_names_a_class_of_processors(tmp_path):
    (tmp_path / "image").mkdir()
    (tmp_path / "image/kernel.nbi").touch()
    folders = {"COMPILED_KERNELS": tmp_path / "image", "NUMBA_CACHE_DIR": tmp_path / "memory"}
    code = "from numba import config; print(config.CPU_NAME, repr(config.CPU_FEATURES))"
    command = ["sh", DEPLOY / "with-kernels", sys.executable, "-c", code]
    printed = subprocess.check_output(command, env=os.environ | folders, text=True)
    assert printed in ("x86-64-v3 ''\n", "generic ''\n")
    assert (tmp_path / "memory/kernel.nbi").exists()


@pytest.mark.parametrize("manifest", MANIFESTS, ids=lambda manifest: manifest["kind"])
def test_a_manifest_fits_the_kubernetes_schema(manifest):
    kubernetes_validate.validate(manifest, "1.35", strict=True)


def test_only_the_learner_has_a_writable_volume():
    writable = {}
    for manifest in MANIFESTS:
        if "template" in manifest["spec"]:
            [container] = manifest["spec"]["template"]["spec"]["containers"]
            assert container["securityContext"]["readOnlyRootFilesystem"]
            mounts = [m["mountPath"] for m in container["volumeMounts"] if not m.get("readOnly")]
            writable[container["args"][-1]] = mounts
    assert writable == {"learner": ["/var/lib/stream-lda"], "scorer": [], "serve": []}


def test_the_settings_for_kubernetes_and_in_the_manual_load(tmp_path):
    assert load_settings(DEPLOY / "kubernetes/settings.toml").kafka.brokers == "kafka:9092"
    examples = re.findall(r"```toml\n(.*?)```", MANUAL, re.DOTALL)
    assert examples
    for example in examples:
        (tmp_path / "settings.toml").write_text(example)
        assert load_settings(tmp_path / "settings.toml") != load_settings()


def test_systemd_finds_nothing_wrong_with_the_unit(tool, tmp_path):
    unit = (DEPLOY / "systemd/stream-lda.service").read_text()
    file = tmp_path / "stream-lda.service"
    file.write_text(unit.replace("/opt/stream-lda/bin/stream-lda", sys.executable))
    # A misspelt directive is only a warning, which names the unit.
    assert "stream-lda.service" not in tool("systemd-analyze", "verify", file)


def test_the_alerts_are_quiet_and_fire_when_they_should(tool):
    tool("promtool", "check", "config", "deploy/prometheus/prometheus.yml")
    tool("promtool", "test", "rules", *ALERT_TESTS)


@pytest.mark.parametrize("name", ALERTS)
def test_an_alert_has_a_hold_a_severity_a_firing_case_and_a_runbook_entry(name):
    alert = ALERTS[name]
    assert alert["for"]
    assert alert["labels"]["severity"] in ("warning", "critical")
    assert f'alertname="{name}"' in "".join(file.read_text() for file in ALERT_TESTS)
    assert alert["annotations"]["runbook"] == f"docs/deployment.md#{name.lower()}"
    assert f"\n### {name}\n" in MANUAL


def test_the_alerts_name_only_metrics_that_are_exported():
    exported = {
        family.name + ("_total" if family.type == "counter" else "")
        for metrics in (Metrics(), ServeMetrics())
        for family in metrics.registry.collect()
    }
    named = set(re.findall(r"(?<!:)stream_lda_\w+", " ".join(rule["expr"] for rule in RULES)))
    assert named
    assert named <= exported

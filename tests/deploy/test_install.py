"""Installed outside the checkout, from a wheel or a git URL, it trains, infers and runs."""

import ast
import json
import shutil
import site
import subprocess
import sys
import sysconfig
import tomllib
import venv
from importlib.metadata import packages_distributions
from pathlib import Path

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

import stream_lda
from stream_lda.client import TopicStore
from stream_lda.demo.daemon import DaemonProcess
from stream_lda.demo.newswire import newswire
from tests.deploy.feed import kafka_settings, send
from tests.floors import pins
from tests.servers import wait_until

PACKAGE = Path(stream_lda.__file__).parent


def run(*command, cwd):
    result = subprocess.run(command, cwd=cwd, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    return result.stdout


@pytest.fixture
def source(tmp_path, pytestconfig):
    """A copy of what a build reads, as it is now, committed or not."""
    folder = tmp_path / "source"
    shutil.copytree(PACKAGE, folder / "stream_lda", ignore=shutil.ignore_patterns("__pycache__"))
    for pattern in ("pyproject.toml", "README.md", ".gitignore", "LICENSE*"):
        for file in pytestconfig.rootpath.glob(pattern):
            shutil.copy(file, folder)
    return folder


def wheel(source):
    run(sys.executable, "-m", "build", "--no-isolation", cwd=source)  # by way of the sdist
    [built] = (source / "dist").glob("*.whl")
    return built


def git_url(source):
    if not shutil.which("git"):
        pytest.skip("needs git on PATH")
    git = ("git", "-c", "user.name=Test", "-c", "user.email=test@example.com")
    for command in (("init",), ("add", "."), ("commit", "--no-gpg-sign", "-m", "Everything")):
        run(*git, *command, cwd=source)
    return f"git+{source.as_uri()}"


def install(requirement, home):
    """Into a new environment that borrows this one's dependencies and compiled kernels."""
    venv.create(home, symlinks=True)
    packages = Path(sysconfig.get_path("purelib", "venv", {"base": home}))
    (packages / "borrowed.pth").write_text("\n".join(site.getsitepackages()))
    options = ("--no-deps", "--no-build-isolation", "--ignore-installed")
    run(home / "bin/python", "-m", "pip", "install", *options, requirement, cwd=home)
    for kernel in PACKAGE.rglob("*.nb[ic]"):
        copy = packages / kernel.relative_to(PACKAGE.parent)
        copy.parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(kernel, copy)
    return packages / "stream_lda"


def files_of(package):
    return {
        file.relative_to(package)
        for file in package.rglob("*")
        if file.is_file() and "__pycache__" not in file.parts
    }


@pytest.mark.parametrize("build", [wheel, git_url])
def test_an_installed_copy_trains_infers_and_runs(build, source, tmp_path, kafka, redis_url):
    home = tmp_path / "home"
    installed = install(build(source), home)
    assert files_of(installed) == files_of(source / "stream_lda")
    shutil.rmtree(source)
    imported = run(home / "bin/python", "-c", "import stream_lda as s; print(s.__file__)", cwd=home)
    assert Path(imported.strip()).parent == installed

    command, articles = str(home / "bin/stream-lda"), newswire(300)
    (home / "news.jsonl").write_text("\n".join(map(json.dumps, articles)))
    run(command, "train", "news.jsonl", "--n-topics", "15", cwd=home)
    inferred = list(map(json.loads, run(command, "infer", "news.jsonl", cwd=home).splitlines()))
    assert [line["id"] for line in inferred] == [article["id"] for article in articles]

    topic = kafka.create_topic()
    send(kafka, topic, articles[:1])
    daemon = DaemonProcess(
        kafka=kafka_settings(kafka, topic),
        redis={"url": redis_url},
        daemon={"state_dir": str(home / "state")},
    )
    daemon.program = [command]
    with daemon, TopicStore(redis_url) as store:
        stored = wait_until(lambda: store.article(articles[0]["id"]))
    assert stored.vector == pytest.approx(inferred[0]["vector"], abs=1e-3)


def test_floors_become_exact_pins_and_a_missing_floor_is_refused():
    project = {
        "name": "stream-lda",
        "dependencies": ["redis[hiredis]<9,>=6.0"],
        "optional-dependencies": {"dev": ["stream-lda[demo]", "pytest>=9.0"]},
    }
    assert list(pins(project)) == ["redis==6.0", "pytest==9.0"]
    with pytest.raises(SystemExit, match="llvmlite has no floor"):
        list(pins(project | {"dependencies": ["llvmlite"]}))


def test_every_import_is_a_declared_dependency(pytestconfig):
    """The installed copies above borrow every package from here, and would miss none."""
    project = tomllib.loads((pytestconfig.rootpath / "pyproject.toml").read_text())["project"]
    extras = project["optional-dependencies"]
    features = extras.keys() - {"test", "dev", "benchmarks"}
    wanted = [project["dependencies"], *(extras[name] for name in features)]
    declared = {canonicalize_name(Requirement(line).name) for lines in wanted for line in lines}
    modules = set()
    for file in PACKAGE.rglob("*.py"):
        for node in ast.walk(ast.parse(file.read_bytes())):
            if isinstance(node, ast.Import):
                modules.update(alias.name for alias in node.names)
            elif isinstance(node, ast.ImportFrom):
                modules.add(node.module)
    owners = packages_distributions()
    imported = {module.split(".")[0] for module in modules} - {
        *sys.stdlib_module_names,
        "stream_lda",
    }
    assert "numpy" in imported
    undeclared = [m for m in imported if not declared & set(map(canonicalize_name, owners[m]))]
    assert undeclared == []

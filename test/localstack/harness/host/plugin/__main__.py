"""Installs the replacements, then starts LocalStack. Its Step Functions interpreter is left as it is."""

import functools
import importlib
import os
import signal
import subprocess
import sys
import threading
from typing import TYPE_CHECKING, NoReturn

from localstack.packages.api import PackageInstaller
from localstack.runtime.main import main
from localstack.services.dynamodb.server import DynamodbServer
from localstack.services.lambda_.invocation import runtime_executor
from localstack.services.stepfunctions.asl.antlr.runtime.ASLParser import ASLParser
from localstack.services.stepfunctions.asl.jsonata import jsonata
from localstack.utils.threads import FuncThread
from twisted.internet import endpoints

from .executor import NodeExecutor
from .node import NODE, NodeProcess

if TYPE_CHECKING:
    from localstack.services.lambda_.invocation.execution_environment import ExecutionEnvironment

LOOPBACK = "127.0.0.1"


def start_dynalite(server: DynamodbServer) -> FuncThread:
    delays = ["--createTableMs", "0", "--updateTableMs", "0", "--deleteTableMs", "0"]
    address = ["--host", LOOPBACK, "--port", str(server.port)]
    command = [NODE, os.environ["HARNESS_DYNALITE"], *address, *delays]
    # LocalStack's own runner would start a new process group, which would outlive ours.
    thread = FuncThread(lambda _params: subprocess.run(command, stdin=subprocess.DEVNULL, check=True), name="dynalite")
    thread.start()
    return thread


def evaluate_jsonata(evaluator: NodeProcess, expression: str) -> object:
    reply = evaluator.ask(expression)
    if "error" in reply:
        raise jsonata.JSONataException("UNKNOWN", reply["error"])
    # LocalStack's own evaluator also gives null for an expression with no value.
    return reply.get("value")


parse_definition = ASLParser.state_machine
syntax_trees: dict[str, object] = {}


def parse_once(parser: ASLParser) -> object:
    """LocalStack parses a definition several times to deploy it, and again for each execution."""
    text = parser.getTokenStream().tokenSource.inputStream.strdata
    tree = syntax_trees.get(text) or parse_definition(parser)
    if parser.getNumberOfSyntaxErrors() == 0:
        syntax_trees[text] = tree
    return tree


def configured_log_group(environment: "ExecutionEnvironment") -> str:
    """LocalStack stores a function's log group, but writes to the default one."""
    return str(environment.function_version.config.logging_config["LogGroup"])


def refuse_download(installer: PackageInstaller, *_args: object, **_kwargs: object) -> NoReturn:
    raise RuntimeError(f"Host mode downloads nothing, and this call needs {installer.name}. Use Docker for it.")


def end_with_parent() -> None:
    """Standard input closes however the harness ends, so no process outlives it."""
    sys.stdin.read()
    os.killpg(os.getpid(), signal.SIGKILL)


threading.Thread(target=end_with_parent, daemon=True).start()

# The gateway ignores the host in GATEWAY_LISTEN and would listen on every interface.
endpoints.TCP4ServerEndpoint = functools.partial(endpoints.TCP4ServerEndpoint, interface=LOOPBACK)
ASLParser.state_machine = parse_once
PackageInstaller.install = refuse_download
DynamodbServer.do_start_thread = start_dynalite
jsonata._eval_jsonata = functools.partial(evaluate_jsonata, NodeProcess("jsonata-evaluator.mjs"))
# The Lambda service imports this name when it is first called, which is later.
runtime_executor.get_runtime_executor = lambda: NodeExecutor
execution_environment = importlib.import_module("localstack.services.lambda_.invocation.execution_environment")
execution_environment.ExecutionEnvironment.get_log_group_name = configured_log_group

main()

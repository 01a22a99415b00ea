"""The two tools on one state."""

import json
import re
import tempfile
from functools import partial
from pathlib import Path
from random import Random

from applying.recovery import WithTerraform, addresses
from applying.stores import STORES, VARIANTS, Store
from applying.tools import ask_aws, make_state_store, plan_and_apply, require, run, score, start, wait_for
from benchmark.workloads import SHAPES

# Its apply holds the lock from when `holding` appears until `release` does.
HOLDER = """
resource "terraform_data" "holder" {
  provisioner "local-exec" { command = "touch holding; until [ -f release ]; do sleep 0.05; done" }
}
"""


def check_locks(tfwave: str) -> bool:
    """Check on each backend that each tool is stopped by the other's lock, and reads what the other wrote."""
    pairs = [(kind, holder) for kind in STORES + VARIANTS for holder in ("tfwave", "terraform")]
    return score((f"{kind.name}, held by {holder}", partial(hold, tfwave, kind, holder)) for kind, holder in pairs)


def hold(tfwave: str, kind: type[Store], holder: str) -> str:
    """Create an object with one tool, while the other is refused. Then destroy it with the other."""
    with kind(HOLDER) as store:
        tools = WithTerraform(tfwave, store)
        tools.run("terraform", "init")
        tools.plan()
        applies = {"tfwave": tools.apply_command(), "terraform": ["terraform", "apply", "-auto-approve"]}
        with start(store.root, *applies.pop(holder), environment=store.environment) as holding:
            try:
                wait_for(store.root / "holding")
                refusal = tools.run(*applies.popitem()[1], status=1)
                lock_id = store.lock_id() or "OperationTypeApply"
            finally:
                (store.root / "release").touch()
            output = holding.communicate()[0]
        require("lock" in refusal and lock_id in refusal, f"the lock was not named: {refusal}")
        require(holding.returncode == 0, output)
        tools.run("terraform", "plan", "-detailed-exitcode")
        tools.run(tfwave, "plan", "--detailed-exitcode")
        if holder == "tfwave":
            tools.run("terraform", "destroy", "-auto-approve")
        else:
            tools.plan("--destroy")
            tools.run(*tools.apply_command())
        require(not addresses(tools.pull()), "the destroy left something")
        tools.run(tfwave, "plan", "--detailed-exitcode", status=2)
    return f"{kind.name}: held by {holder}, it stopped the other, which then read its state"


def check_aws(tfwave: str, size: int) -> bool:
    """Create AWS roots with tfwave, edit them with Terraform, and destroy them with tfwave."""
    make_state_store()
    return score([("aws", partial(take_turns, tfwave, size))])


def take_turns(tfwave: str, size: int) -> str:
    """Take the three turns."""
    with tempfile.TemporaryDirectory() as scratch:
        repository, before = Path(scratch, "repository"), inventory()
        SHAPES["aws"](repository, size, Random(1))
        roots = sorted((repository / "live").iterdir())
        plan_and_apply(tfwave, repository)
        made = inventory() - before
        require(made, "nothing was made")
        for root in roots:
            run(root, "terraform", "init")
            run(root, "terraform", "plan", "-detailed-exitcode")
        module = repository / "modules/app/main.tf"
        text = module.read_text(encoding="utf-8")
        edited = text.replace("retention_in_days = 7", "retention_in_days = 14").replace("/password", "/passphrase")
        require(edited != text, "the module is not as expected")
        module.write_text(edited, encoding="utf-8")
        for root in roots:
            run(root, "terraform", "apply", "-auto-approve")
        run(repository, tfwave, "plan", "--detailed-exitcode")
        plan_and_apply(tfwave, repository, "--destroy")
        require(inventory() == before, f"the destroy left {inventory() - before}")
        require(not any(run(root, "terraform", "state", "list") for root in roots), "a state is not empty")
    return f"{size} roots with {len(made)} objects were created, edited by Terraform and destroyed"


def inventory() -> set[str]:
    """Ask moto itself for every object of the kinds that the workload makes."""
    found = set(re.findall("<RoleName>(.*?)<", ask_aws("iam", "GET /?Action=ListRoles")))
    for region in ("eu-west-1", "us-east-1"):
        for kind, field in (("Vpcs", "vpcId"), ("Subnets", "subnetId"), ("SecurityGroups", "groupId")):
            found.update(re.findall(f"<{field}>(.*?)<", ask_aws("ec2", f"GET /?Action=Describe{kind}", region=region)))
        ask = partial(ask_aws, request="POST /", body="{}", region=region)
        groups = json.loads(ask("logs", target="Logs_20140328.DescribeLogGroups"))["logGroups"]
        parameters = json.loads(ask("ssm", target="AmazonSSM.DescribeParameters"))["Parameters"]
        found.update([group["logGroupName"] for group in groups], [parameter["Name"] for parameter in parameters])
    return found

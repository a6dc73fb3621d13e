import atexit
import gc
import sys

import yaml

from ensel.workflow.locations import workflow_root
from ensel.workflow.plan import Plan


def make_plan():
    """Only a call with no config file and no data set runs the demo."""
    settings = dict(config)
    if "datasets" not in settings and not workflow.overwrite_configfiles:
        demo = workflow_root() / "config" / "config.yaml"
        settings = yaml.safe_load(demo.read_text()) | settings
    try:
        return Plan.for_config(settings, workflow.is_main_process)
    except (ValueError, OSError) as error:
        problem = error
    sys.exit(f"ensel: cannot run this config. {problem}")


# A large study makes millions of objects, and little garbage.
gc.set_threshold(1_000_000, 50)
atexit.register(gc.freeze)
PLAN = make_plan()


wildcard_constraints:
    job=r"[\w.-]+/[0-9a-f]+",

"""Print the oldest version of each library that pyproject.toml allows, for pip."""

import tomllib
from pathlib import Path

project = tomllib.loads(Path("pyproject.toml").read_text())["project"]
extras = project["optional-dependencies"]
for requirement in project["dependencies"] + extras["boosters"] + extras["onnx"]:
    print(requirement.replace(">=", "=="))

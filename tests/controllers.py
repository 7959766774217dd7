"""Each kind of exported file, loaded, behind one interface."""

import ctypes
import json
import re
import shutil
import subprocess
from typing import NamedTuple

import numpy as np
import pytest

STRICT = ["-std=c99", "-pedantic", "-Wall", "-Wextra", "-Wshadow", "-Wdouble-promotion", "-Werror"]


class Output(NamedTuple):
    action: np.ndarray
    fault: bool
    familiarity: float | None


def need(program):
    if not shutil.which(program):
        pytest.skip(f"{program} is not installed")
    return program


class C:
    def __init__(self, path):
        text, library = path.read_text(), path.with_suffix(".so")
        command = [need("gcc"), *STRICT, "-O1", "-shared", "-fPIC", path, "-o", library, "-lm"]
        subprocess.run(
            [
                *command,
                "-fsanitize=bounds,float-cast-overflow",
                "-fsanitize-undefined-trap-on-error",
            ],
            check=True,
        )
        self.real = ctypes.c_double if "double past[" in text else ctypes.c_float
        self.library, self.name = ctypes.CDLL(library), re.search(r"} (\w+)_state;", text)[1]
        self.extras = re.findall(r"\*(\w+)", re.search(r"_act_with\((.*?)\)", text, re.S)[1])[2:-1]
        self.required = set(re.findall(r"\*(guide)", re.search(r"_act\((.*?)\)", text, re.S)[1]))
        self.heads = len(re.findall(r"\* action\[", text))
        fields = [("past", self.real * int(re.search(r"past\[(\d+)\]", text)[1]))]
        self.state = type(
            "State", (ctypes.Structure,), {"_fields_": [*fields, ("fault", ctypes.c_int)]}
        )()

    def function(self, name):
        return getattr(self.library, f"{self.name}_{name}", None)

    def reset(self):
        self.function("reset")(ctypes.byref(self.state))

    def __call__(self, observation, **extras):
        given = {
            key: np.array(value, np.uint8 if key == "mask" else self.real)
            for key, value in extras.items()
        }
        observation, action = np.array(observation, self.real), np.zeros(self.heads, self.real)
        pointers = [given[key].ctypes if key in given else None for key in self.extras]
        plain = given.keys() == self.required
        pointers = [each for each in pointers if each or not plain]
        act = self.function("act" if plain else "act_with")
        act(ctypes.byref(self.state), observation.ctypes, *pointers, action.ctypes)
        if familiarity := self.function("familiarity"):
            familiarity.restype = self.real
        return Output(action, self.state.fault, familiarity and familiarity(observation.ctypes))

    def passes_its_self_test(self):
        return self.function("self_test")() == 0


class StructuredText:
    def __init__(self, path):
        pytest.importorskip("blark")
        from structured_text import load

        self.make, self.make_test = load(path.read_text()).values()
        self.block, self.restart = self.make(), True
        self.defaults = {
            name: self.block[name]
            for name in self.block.names("input_declarations")
            if isinstance(self.block[name], list)
        }
        head = re.findall(r"^   (in_\w+) +observation\[(\d+)\]", path.read_text(), re.M)
        self.sensors = {name: int(index) for name, index in head}

    def reset(self):
        self.restart = True

    def __call__(self, observation, **extras):
        readings = {name: observation[index] for name, index in self.sensors.items()}
        self.block(**readings, **self.defaults | extras, restart=self.restart)
        self.restart, names = False, self.block.names("output_declarations")
        action = np.array([self.block[name] for name in names if name.startswith("out_")])
        return Output(action, self.block["fault"], self.block.variables.get("familiarity"))

    def passes_its_self_test(self):
        test = self.make_test()
        while not test["done"]:
            assert not test["passed"]
            test()
        return test["passed"]


class Onnx:
    def __init__(self, path):
        onnx, runtime = pytest.importorskip("onnx"), pytest.importorskip("onnxruntime")
        onnx.checker.check_model(path, full_check=True)
        options = runtime.SessionOptions()
        options.intra_op_num_threads = 1
        self.session = runtime.InferenceSession(path, options)
        self.real = np.float64 if "double" in self.session.get_inputs()[0].type else np.float32
        self.outputs = {each.name: each.shape for each in self.session.get_outputs()}
        self.reset()

    def reset(self):
        self.past = np.zeros(self.outputs["next_past"])

    def __call__(self, observation, **extras):
        given = {"observation": observation, "past": self.past} | extras
        given = {
            key: np.array(each, bool if key == "mask" else self.real) for key, each in given.items()
        }
        results = dict(zip(self.outputs, self.session.run(None, given), strict=True))
        self.past = results["next_past"]
        return Output(results["action"], results["fault"], results.get("familiarity"))

    def passes_its_self_test(self):
        test = json.loads(self.session.get_modelmeta().custom_metadata_map["self_test"])
        self.reset()
        results = [(self(**step["inputs"])._asdict(), step["outputs"]) for step in test["steps"]]
        return all(
            np.all(np.abs(ours[name] - np.array(recorded[name])) <= tolerance)
            for ours, recorded in results
            for name, tolerance in test["tolerances"].items()
        )


LOADERS = {".c": C, ".st": StructuredText, ".onnx": Onnx}

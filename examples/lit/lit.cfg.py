# Runs tests that were written for `llc -run-pass` with lanefold.
import os

import lit.formats

config.name = "lanefold"
config.test_format = lit.formats.ShTest()
config.suffixes = [".mir"]
config.environment["PATH"] = os.pathsep.join(["/usr/lib/llvm-22/bin", os.environ["PATH"]])
config.substitutions.append((r"\bllc(?= .*-run-pass)", "lanefold opt"))

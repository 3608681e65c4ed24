#!/bin/sh
# Prints a Python for which TensorFlow has a wheel, or says what is needed.
fits='
import ensurepip, platform, sys, sysconfig
intel_mac = sys.platform == "darwin" and platform.machine() != "arm64"
unusual = platform.python_implementation() != "CPython" or sysconfig.get_config_var("Py_GIL_DISABLED")
sys.exit(intel_mac or unusual or sys.maxsize < 2**32 or not (3, 11) <= sys.version_info < (3, 15))'

for python in python3 python python3.14 python3.13 python3.12 python3.11 \
  "${PYENV_ROOT:-$HOME/.pyenv}"/versions/3.*/bin/python; do
  if "$python" -c "$fits" 2>/dev/null; then
    command -v "$python"
    exit
  fi
done
cat >&2 <<'END'
aebano_widgets needs Python 3.11 to 3.14, 64-bit and with venv (on Debian and Ubuntu: python3-venv).
TensorFlow has no wheel for newer Pythons, nor for Macs with an Intel processor; on Apple silicon
the Python must be an arm64 one. Install one, or name it: make PYTHON=/path/to/python
END
exit 1

"""Every benchmark of speed, one after another. Run nothing else meanwhile.

python benchmarks/run_all.py [DATA_FOLDER]
"""

import subprocess
import sys
import tempfile
from pathlib import Path

from annobert.experiments.download import cache_folder

if __name__ == "__main__":
    guest = (Path(sys.argv[1]) if sys.argv[1:] else cache_folder()) / "guest"
    with tempfile.TemporaryDirectory() as scratch:
        model = Path(scratch) / "model"
        for name, arguments in {
            "ctr": [guest],
            "training_step": [guest],
            "training_whole": [guest, model],
            "prediction": [guest, model],
            "ready_speed": [guest.parent],
            "serving": [guest, model],
            "start_up": [],
            "scale": [],
            "memory": [],
        }.items():
            print(f"\n== {name}", flush=True)
            script = Path(__file__).with_name(f"{name}.py")
            subprocess.check_call([sys.executable, script, *arguments])

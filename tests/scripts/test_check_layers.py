import runpy
import shutil
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
faults = runpy.run_path(ROOT / "scripts" / "check_layers.py")["faults"]


def test_an_include_from_a_higher_layer_and_a_stray_folder_of_tests_are_named(tmp_path):
    for top in ("deploy", "synth", "train", "imaging"):
        (tmp_path / top).mkdir()
        shutil.copy(ROOT / top / "CMakeLists.txt", tmp_path / top)
    files = {
        "deploy/engine/methods/right.cpp": '#include "deploy/diagnostics/log.h"\n',
        "deploy/engine/wrong.cpp": '#include "deploy/study/batch/batch.h"\n',
        "deploy/study/wrong.h": '#include "synth/simulator.h"\n',
        "tests/deploy/engine/right_test.cpp": "",
        "tests/deploy/pipeline/wrong_test.cpp": "",
    }
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    assert list(faults(tmp_path)) == [
        "deploy/engine/wrong.cpp includes deploy/study/batch/batch.h, which deploy/engine may not use",
        "deploy/study/wrong.h includes synth/simulator.h, which deploy/study may not use",
        "tests/deploy/pipeline has no source folder of that name",
    ]

import ctypes.util
import os

import pytest

from tui_advisor.devices.targets import all_targets, load_target, read_target, user_folder
from tui_advisor.errors import AdvisorError


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path))
    user_folder().mkdir(parents=True)
    return user_folder()


@pytest.mark.parametrize(
    ("name", "fp32", "fp64"),
    [
        ("h100-sxm", 66.9, 33.5),
        ("T4", 8.1, 0.25),
        ("mi300x", 163.4, 81.7),
        ("pvc_xt_448xve", 22.2, 22.2),
        ("gen11-gt2", 1.13, 0),
    ],
)
def test_peaks_are_those_of_the_data_sheets(name, fp32, fp64):
    target = load_target(name)
    assert (target.fp32_flop_per_s / 1e12, target.fp64_flop_per_s / 1e12) == pytest.approx((fp32, fp64), rel=0.02)


def test_every_target_names_its_source_and_survives_being_printed(tmp_path):
    for target in all_targets():
        assert target.source
        (path := tmp_path / f"{target.name}.toml").write_text(target.to_toml())
        assert read_target(path) == target


def test_the_default_is_the_installed_card_and_a_calibrated_one_wins(folder):
    assert load_target(installed=["Some Other Card"]).name == "h100-sxm"
    assert load_target(installed=["Tesla T4"]).name == "t4"
    (folder / "ours.toml").write_text('base = "t4"\naliases = ["Tesla T4"]\nlaunch_us = 9')
    ours = load_target(installed=["Tesla T4"])
    assert (ours.name, ours.launch_us, ours.compute_units) == ("ours", 9, 40)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "latin-1", "utf-16"])
def test_files_as_people_save_them(folder, encoding):
    (folder / "Lab.TOML").write_bytes('# mesuré\r\nBase = "A100"\r\nMemory_GB_per_s = 1000\r\n'.encode(encoding))
    assert load_target("lab").memory_gb_per_s == 1000


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('base = "t4"\nmemory_gb_per_sec = 3', "Did you mean memory_gb_per_s"),
        ('base = "t4"\nmemory_gb_per_s = "3 TB/s"', "the unit is in the key's name"),
        ('base = "t4"\nclock_mhz = 1.5', "Check the unit"),
        ('base = "t4"\nclock_mhz = nan', "Check the unit"),
        ('base = "t5"', "no target 't5'"),
        ("clock_mhz = 1500", "lacks compute_units"),
        ("clock_mhz = 1500 MHz", "is not TOML"),
    ],
)
def test_a_wrong_file_is_named_and_spoils_no_other_target(folder, text, message):
    (folder / "bad.toml").write_text(text)
    with pytest.raises(AdvisorError, match=message):
        load_target("bad")
    assert load_target("t4").name == "t4"


@pytest.mark.parametrize("setting", ["launch_us", "lanch_us=3", "launch_us=fast", "compute_units=1.5", "integrated=2"])
def test_a_wrong_setting_is_refused(setting):
    with pytest.raises(AdvisorError, match="--set"):
        load_target("t4", [setting])


def test_targets_lists_and_prints(advisor, tmp_path):
    assert "validated" in advisor("targets", cwd=tmp_path).stdout
    assert "compute_units = 40" in advisor("targets", "t4", cwd=tmp_path).stdout


def test_calibrate_saves_a_target_or_says_why_not(advisor, can_collect, tmp_path):
    done = advisor("calibrate", "--name", "here", cwd=tmp_path, env={"XDG_CONFIG_HOME": str(tmp_path)})
    if ctypes.util.find_library("cuda") and os.path.exists("/dev/nvidiactl"):
        assert read_target(tmp_path / "tui-advisor/targets/here.toml").basis == "calibrated"
    else:
        assert "NVIDIA driver" in done.stderr
        assert "Traceback" not in done.stderr

"""Sound: the files that it reads, what each ear gets, and when."""

import subprocess
import wave

import numpy as np
import pytest
from requirements import need_module, need_tool
from takes import bits, stored

import xrapp
from xrapp.formats.sound import RATE, read_sound
from xrapp.ui.mixer import Mixer, Voice

NOISE = np.repeat(np.random.default_rng(0).integers(-9000, 9000, (4800, 1), np.int16), 2, axis=1)


@pytest.fixture(autouse=True)
def _in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with wave.open("tone.wav", "wb") as file:
        file.setparams((1, 2, 44100, 0, "NONE", ""))
        file.writeframes((16000 * np.sin(np.arange(22050) * 2 * np.pi * 10_000 / 44100)).astype("<i2"))


def heard(voice, head=None, blocks=12):
    mixer = Mixer(0.02)
    mixer.head = head or xrapp.Pose()
    mixer.play(voice)
    return np.concatenate([mixer.mix(480, n / 100) for n in range(blocks)])


def level(samples):
    return 10 * np.log10(np.mean(np.square(samples, dtype=float), axis=0))


@pytest.mark.parametrize("name", ["tone.wav", "a.MP3", "a.flac", "音.ogg", "a.m4a", "float.wav"])
def test_each_kind_of_file_keeps_its_pitch_level_and_start(name, tmp_path):
    if name != "tone.wav":
        need_module("av")
        options = ["-c:a", "pcm_f32le"] * (name == "float.wav")
        subprocess.run([need_tool("ffmpeg"), "-v", "error", "-i", "tone.wav", *options, name], check=True)
    samples = read_sound(tmp_path / name)[:, 0]
    middle = samples[4800:19200]
    assert np.abs(np.fft.rfft(middle)).argmax() * RATE / len(middle) == 10_000
    assert level(middle) == pytest.approx(20 * np.log10(16000 / np.sqrt(2)), abs=0.7)
    assert np.argmax(np.abs(samples) > 4000) < RATE / 1000


def test_a_sound_without_a_place_reaches_each_ear_unchanged():
    samples = NOISE * np.array([1, -1], np.int16)
    np.testing.assert_array_equal(heard(Voice(samples, 1.0, 0.0))[:4800] * 32768, samples)


def test_the_far_ear_hears_later_and_less_and_the_sound_stays_put_as_the_head_turns():
    def lag(ears):
        return np.correlate(ears[:, 0], ears[:, 1], "full").argmax() - (len(ears) - 1)

    right = heard(Voice(NOISE, 1.0, 0.0, (2.0, 0.0, 0.0)))
    assert lag(right) / RATE == pytest.approx(0.00066, abs=0.00004) and np.diff(level(right)) > 10
    ahead = heard(Voice(NOISE, 1.0, 0.0, (2.0, 0.0, 0.0)), xrapp.Pose.on_floor(0, 0, -np.pi / 2))
    nearer = heard(Voice(NOISE, 1.0, 0.0, (0.0, 0.0, -1.0)))
    assert lag(ahead) == 0 and level(nearer) - level(ahead) == pytest.approx([6.02, 6.02], abs=0.01)


def test_the_reported_onset_is_the_first_samples_however_late_the_calls_come():
    mixer, voice, rng = Mixer(0.02), Voice(NOISE, 1.0, 0.1234), np.random.default_rng(1)
    mixer.play(voice)
    out = np.concatenate([mixer.mix(480, n / 100 + 0.006 * rng.random() * (n != 2)) for n in range(20)])
    first = np.flatnonzero(out[:, 0])[0] / RATE + 0.02
    assert mixer.begun[0][1] == pytest.approx(first, abs=1e-9) == pytest.approx(0.1234, abs=1 / RATE)


def test_a_loop_goes_on_until_it_is_stopped():
    voice = Voice(NOISE[:100], 1.0, 0.0, loops=True)
    assert heard(voice)[-10:].all()
    voice.is_stopped = True
    assert not heard(voice)[480:].any()


def test_a_device_gets_the_sound_and_its_onset_is_recorded_once(monkeypatch):
    from xrapp.study import script, sound

    monkeypatch.setattr(sound, "BACKENDS", ("NULL",))
    monkeypatch.setattr(script, "Speaker", lambda is_silent: sound.Speaker(False))
    with xrapp.run(headless=True, realtime=True, record="a.mcap") as run:
        run.preload("tone.wav")
        run.wait(0.1)
        run.play("tone.wav", position=(1, 1.6, 0), loop=True)
        asked, began = run.wait_for("sound"), run.wait_for("sound_on", timeout=5)
        run.stop_sounds()
    assert began.data == asked.data | {"played": True} and began.time > asked.time
    events = [each for state in stored("a.mcap") for each in state.events if each.name == "sound_on"]
    assert len(events) == 1 and events[0].time == began.time
    with xrapp.run("a.mcap", headless=True, record="b.mcap") as run:
        run.wait(30)
    assert bits(stored("a.mcap")) == bits(stored("b.mcap"))


def test_a_headless_run_says_that_nothing_was_played():
    with xrapp.run(headless=True) as run:
        run.beep(position=(0, 1, -1))
        assert run.wait_for("sound_on", timeout=1).data["played"] is False

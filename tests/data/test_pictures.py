import numpy as np
import pytest
from helpers import album, encoded, picture, rnf, summary, zipped
from PIL import ImageOps

from rnf_core import Audit
from rnf_core.data.dataset import Plan
from rnf_core.data.inputs import Inputs, PictureOptions, prepare
from rnf_core.data.pictures import network
from rnf_core.demos.portraits import draw_portrait
from rnf_core.findings.similar import copy_groups

needs_network = pytest.mark.skipif(not network.is_installed(), reason="needs the images extra")


def packed(tmp_path, files):
    (tmp_path / "set.zip").write_bytes(zipped(files))
    return str(tmp_path / "set.zip")


def test_copies_share_a_group_and_conflicts_are_listed(tmp_path, workspace):
    copies = {
        "flipped.jpg": encoded(ImageOps.mirror(picture(0))),
        "half.jpg": encoded(picture(1).reduce(2)),
        "again.webp": encoded(picture(2), "WEBP", quality=60),
    }
    files = album() | copies
    files["labels.csv"] += "flipped.jpg,70\nhalf.jpg,21\nagain.webp,25\np3.jpg,23\np3.jpg,33\n"
    dataset = prepare(
        Inputs(packed(tmp_path, files), Plan("age"), pictures=PictureOptions(model="classical")),
        workspace.picture_cache,
    ).dataset
    assert copy_groups(dataset, conflicting=True) == [[0, 20], [3, 23, 24], [2, 22]]
    assert copy_groups(dataset, conflicting=False)[3:] == [[1, 21]]
    assert len(set(dataset.groups)) == 20


def test_an_interrupted_run_resumes_and_a_second_embeds_nothing(tmp_path, workspace):
    request = Inputs(packed(tmp_path, album(70)), Plan("age"), pictures=PictureOptions(model="classical"))

    def interrupt(share, step):
        if step.startswith("Embedding pictures: 32"):
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        prepare(request, workspace.picture_cache, interrupt)
    assert [prepare(request, workspace.picture_cache).embedded for _ in range(2)] == [38, 0]


def test_without_the_extra_descriptors_are_used_and_said_to_be_weak(tmp_path, monkeypatch):
    monkeypatch.setattr(network, "is_installed", lambda: False)
    result = summary(packed(tmp_path, album()), "--label", "age")
    assert result["image_model"] == "classical"
    assert any("much weaker" in warning and ".[images]" in warning for warning in result["warnings"])
    assert (
        "needs the images extra"
        in rnf("audit", tmp_path / "set.zip", "--label", "age", "--image-model", "some/model")[2]
    )


@needs_network
def test_a_default_model_without_its_weights_gives_way_to_descriptors(tmp_path, monkeypatch):
    (folder := tmp_path / "model").mkdir()
    (folder / "config.json").write_text('{"model_type": "dinov2"}')
    monkeypatch.setattr(network, "DEFAULT_MODEL", str(folder))
    result = summary(packed(tmp_path, album()), "--label", "age", "--method", "rnf")
    assert result["image_model"] == "classical"
    assert any("connect once" in warning for warning in result["warnings"])


def test_flips_embed_both_sides(tmp_path):
    assert (
        summary(
            packed(tmp_path, album()),
            "--label",
            "age",
            "--image-model",
            "classical",
            "--method",
            "rnf",
            "--flips",
        )["embedded"]
        == 40
    )


@needs_network
def test_the_real_network_finds_a_wrong_age(tmp_path, workspace):
    rng = np.random.default_rng(0)
    ages = np.r_[4, rng.integers(3, 90, 79)]
    files = {
        f"{85 if n == 0 else age}_{n}.jpg": encoded(draw_portrait(age, rng)) for n, age in enumerate(ages)
    }
    first = summary(packed(tmp_path, files), "--label", "age", "--save", "faces")
    assert (first["image_model"], first["embedded"]) == (network.DEFAULT_MODEL, 80)
    audit = Audit.open("faces")
    assert audit.dataset.cells["file"][audit.ranking.order[0]] == "85_0.jpg"
    assert summary(tmp_path / "set.zip", "--label", "age")["embedded"] == 0


@needs_network
def test_a_local_model_folder_is_cached_by_its_weights(tmp_path):
    import transformers
    from safetensors.numpy import load_file, save_file

    def write_model():
        transformers.ResNetModel(
            transformers.ResNetConfig(embedding_size=4, hidden_sizes=[8], depths=[1])
        ).save_pretrained(tmp_path / "model")
        (tmp_path / "model" / "preprocessor_config.json").write_text(
            '{"image_processor_type": "ViTImageProcessor", "size": 32}'
        )

    options = [packed(tmp_path, album()), "--label", "age", "--image-model", tmp_path / "model"]
    write_model()
    assert [summary(*options)["embedded"] for _ in range(2)] == [20, 0]
    write_model()
    assert summary(*options)["embedded"] == 20
    weights = tmp_path / "model" / "model.safetensors"
    save_file(
        {f"other.{name}": values for name, values in load_file(weights).items()}, weights, {"format": "pt"}
    )
    assert "has no weights for" in rnf("audit", *options)[2]
    weights.unlink()
    assert "could not be loaded" in rnf("audit", *options)[2]

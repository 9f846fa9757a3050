import json

import numpy as np
import pytest
from helpers import album, encoded, picture, rnf, summary, zipped
from PIL import ImageOps

from rnf_core import Audit, InputError
from rnf_core.base.progress import silent
from rnf_core.batch.checking import file_batch
from rnf_core.demos.portraits import draw_portrait
from rnf_core.explain.similar import copy_groups
from rnf_core.features.inputs import Inputs, PictureOptions, prepare
from rnf_core.features.pictures import network, presets
from rnf_core.features.pictures.presets import AS_TRAINED, FIRST_RELEASE, PRESETS, Preset, Recipe
from rnf_core.schema.survey import Plan
from rnf_core.store import codec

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


def tiny_model(folder, kind):
    """A few random weights, behind a processor like the real model's."""
    import transformers

    shape = {"hidden_size": 8, "num_hidden_layers": 2, "num_attention_heads": 1, "image_size": 32}
    if kind == "siglip":
        config = transformers.SiglipVisionConfig(**shape, patch_size=8, intermediate_size=8)
        processor = {"image_processor_type": "SiglipImageProcessor", "size": {"height": 32, "width": 32}}
    else:
        config = transformers.Dinov2Config(**shape, patch_size=8)
        processor = {
            "image_processor_type": "BitImageProcessor",
            "size": {"shortest_edge": 36},
            "crop_size": 32,
        }
    transformers.set_seed(0)
    transformers.AutoModel.from_config(config).save_pretrained(folder)
    (folder / "preprocessor_config.json").write_text(json.dumps(processor))
    return str(folder)


@needs_network
@pytest.mark.parametrize(
    ("place", "error", "reason"),
    [
        ("huggingface_hub.hf_hub_download", OSError("No space left on device"), "No space left on device"),
        (
            "transformers.AutoImageProcessor.from_pretrained",
            ImportError("AutoImageProcessor requires the Torchvision library. Check out the instructions."),
            "missing or too old: AutoImageProcessor requires the Torchvision library. Run pip",
        ),
    ],
)
def test_a_default_model_that_cannot_be_had_stops_the_audit(tmp_path, monkeypatch, place, error, reason):
    def fail(*arguments, **options):
        raise type(error)("Check your connection.") from error

    model = tiny_model(tmp_path / "model", "dino") if isinstance(error, ImportError) else "no/such-model"
    monkeypatch.setitem(PRESETS, "best", Preset(model, AS_TRAINED, 1, 1))
    monkeypatch.setattr(place, fail)
    code, _, message = rnf("audit", packed(tmp_path, album()), "--label", "age")
    assert code == 2
    assert reason in message and "connection" not in message
    assert "(--image-model): quick finds fewer errors; classical" in message


@needs_network
def test_a_model_folder_is_found_from_another_folder(tmp_path, monkeypatch):
    """A cluster's workers run elsewhere, as does the check of a later batch."""
    tiny_model(tmp_path / "model", "dino")
    monkeypatch.chdir(tmp_path)
    model, recipe = presets.resolved("model")
    monkeypatch.chdir(tmp_path.parent)
    assert network.embed(model, "main", [picture(0)], recipe).shape == (1, 16)
    with pytest.raises(InputError, match=r"There is no model folder .* every worker"):
        network.embed(f"{model}-gone", "main", [picture(0)], recipe)


@needs_network
@pytest.mark.parametrize(("kind", "width"), [("dino", 16), ("siglip", 8)])
def test_the_whole_picture_counts_and_only_a_class_token_is_joined(tmp_path, kind, width):
    model, whole = tiny_model(tmp_path / "model", kind), picture(0).resize((192, 96))
    blanked = ImageOps.expand(whole.crop((24, 0, 168, 96)), (24, 0))
    found = [network.embed(model, "main", [whole, blanked], each) for each in (AS_TRAINED, Recipe(48, 1))]
    for vectors in found:
        assert vectors.shape == (2, width)
        assert not np.allclose(*vectors, atol=1e-3)
    assert not np.allclose(*found, atol=1e-3)


@needs_network
def test_an_audit_of_the_first_release_reads_a_new_batch_as_it_read_its_own(tmp_path, monkeypatch, workspace):
    model, path = tiny_model(tmp_path / "model", "dino"), packed(tmp_path, album(30))
    with monkeypatch.context() as first_release:
        first_release.setattr(presets, "AS_TRAINED", FIRST_RELEASE)
        first_release.setattr(
            codec,
            "encode_origin",
            lambda origin, encode=codec.encode_origin: {
                key: value for key, value in encode(origin).items() if key != "recipe"
            },
        )
        summary(path, "--label", "age", "--image-model", model, "--method", "rnf", "--save", "old")
    old = Audit.open("old")
    workspace.picture_cache.unlink()
    batch = file_batch(old, Inputs(path, Plan("age")), None, workspace.picture_cache, silent).dataset
    assert np.allclose(batch.features.values, old.dataset.features.values, atol=1e-3)
    old.rescore()
    assert old.ranking.scored == 30
    assert summary(path, "--label", "age", "--image-model", model, "--method", "rnf")["embedded"] == 30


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
    first = summary(packed(tmp_path, files), "--label", "age", "--image-model", "quick", "--save", "faces")
    assert (first["image_model"], first["embedded"]) == (PRESETS["quick"].model, 80)
    audit = Audit.open("faces")
    assert audit.dataset.cells["file"][audit.ranking.order[0]] == "85_0.jpg"
    assert (
        summary(tmp_path / "set.zip", "--label", "age", "--image-model", "quick", "--method", "rnf")[
            "embedded"
        ]
        == 0
    )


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

"""The model card."""

from tests.trainer.runs import command_in_card
from trainer.training.model_card import Command, write_model_card
from trainer.training.options import TrainingOptions


def test_a_users_text_stays_text(tmp_path):
    settings = {"rename": ["A B=$(C)"], "nested": True, "no_crf": False, "context": 0, "weights": ()}
    command = Command("ner-train", None, {"train": ["a|<img src=x>\n`\x1b"], "dev": []}, settings)
    write_model_card(str(tmp_path), "A model", "", command, TrainingOptions(), {})
    card = (tmp_path / "README.md").read_text()
    (row,) = [line for line in card.splitlines() if line.startswith("| `TRAIN_1` | ")]
    assert not set(row.removeprefix("| `TRAIN_1` | ").removesuffix(" |")) & set("|<>`\x1b")
    paths = ["ner-train", "--model", "MODEL", "--train", "TRAIN_1", "--output", "RUN"]
    assert command_in_card(card)[:12] == [*paths, "--rename", "A B=$(C)", "--nested", "--context", "0"]

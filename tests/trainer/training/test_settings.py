from trainer.training.settings import resolve_settings


def test_a_setting_is_as_given_else_as_stored_else_the_default():
    given = {"rate": 0.0, "epochs": None, "pooling": None, "dropout": None, "length": None}
    stored = {"rate": 0.5, "epochs": 7, "dropout": None, "data": "checksum"}
    defaults = {"rate": 0.1, "epochs": 3, "pooling": "mean", "dropout": 0.2}
    resumed = {"rate": 0.0, "epochs": 7, "pooling": "mean", "dropout": None, "length": None}
    assert resolve_settings(given, stored, defaults) == resumed
    assert resolve_settings(given, None, defaults) == defaults | {"rate": 0.0, "length": None}

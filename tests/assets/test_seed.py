BY_DATE = {
    "strategy": "dates",
    "train": ["2020-01-01", "2020-08-31"],
    "validation": ["2020-09-01", "2020-12-31"],
    "holdout": ["2021-01-01", "2021-12-31"],
}


def test_the_studys_seed_reaches_every_draw_and_repeats_it(home):
    home.write_city()
    models = {"families": ["logistic"], "trials": 6, "ablation": False}
    experiments = {"main": {"features": ["light", "speed"], "models": models}}
    drawn = []
    for seed in (1, 2, 1):
        home.write_study(split=BY_DATE, seed=seed, experiments=experiments)
        bounds, search, model = (
            home.step(f"main/{one}") for one in ("bounds", "logistic", "model")
        )
        drawn.append(
            [
                bounds("SELECT COLUMNS(*)::VARCHAR FROM permutation_tests"),
                search("SELECT parameters FROM trials"),
                model(
                    "SELECT low, high FROM scores WHERE (model, metric) = ('majority', 'accuracy')"
                ),
            ]
        )
    assert drawn[0] == drawn[2]
    assert all(one != other for one, other in zip(*drawn[:2], strict=True))

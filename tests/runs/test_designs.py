"""How a config's design splits the rows of a run."""

import ensel
from tests.helpers.runs import jobs_run, snakemake


def test_five_by_two_pairs_each_half_with_its_complement(tmp_path):
    config = {"datasets": {"wine": {}}, "design": "5x2"}
    snakemake(tmp_path, config, "--until", "split")
    paths = (tmp_path / f"results/cache/split/wine/{repeat}.npz" for repeat in range(10))
    halves = [frozenset(ensel.load_cached(path)["test"]) for path in paths]
    assert len(set(halves)) == 10
    assert all(a ^ b == set(range(178)) for a, b in zip(halves[::2], halves[1::2], strict=True))


def test_all_that_shapes_a_plugin_is_in_its_fingerprint(tmp_path):
    files = {
        "made.py": "def make(n):\n    return lambda outputs: n\n",
        "p.py": "import ensel, made\nensel.register.objective('a', better='lower')(made.make(1))\n",
        "q.py": "import ensel\n@ensel.register.objective('b', better='lower')\n"
        "def b(o): return ensel.measure('a', o.labels, o.y)\n",
        "r.py": "import ensel\n@ensel.register.objective('c', better='lower')\n"
        "def c(o, *, file: str): return 0\n",
        "numbers.txt": "1",
    }
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    config = {"plugins": ["p.py", "q.py", "r.py"], "options": {"c": {"file": "numbers.txt"}}}
    config |= {"datasets": {"wine": {}}, "selection": {"objectives": ["a", "b", "c", "me"]}}

    def searches_run():
        jobs = jobs_run(tmp_path, config, "--until", "select")
        return {job.split("/")[-1] for job in jobs if job.startswith("select/")}

    assert searches_run() == {"a", "b", "c", "me"}
    # b calls parts by name, so it depends on every part and its options.
    for name, expected in [("p.py", {"a", "b"}), ("numbers.txt", {"b", "c"})]:
        (tmp_path / name).write_text(files[name].replace("1", "22"))
        assert searches_run() == expected

"""The largest ratios that a search over mixtures of rounds finds against Level, HATT and HOPP.

python experiments/worst_cases.py
"""

import jaxsleep as js

CASES = [(js.Level(), 4, 1), (js.HATT(), 4, 1), (js.HATT(), 6, 1), (js.HOPP(), 4, 2), (js.HOPP(), 5, 2)]

if __name__ == "__main__":
    print("| Learner | N = K | Ratio found | Mean L* | Floor | Theorem's α |\n" + "|---" * 6 + "|")
    for learner, n, winners in CASES:
        mixture = js.Mixture(n, (winners + 1, n), winners, num_phases=2, shuffle=False)
        found = js.worst_case(learner, mixture, rounds=3000, objective="ratio", steps=150)
        result = js.simulate(learner, found.adversary, rounds=3000, seeds=2048)
        (theorem,) = result.guarantees()
        cells = found.after, result.best_loss().mean(), f"{10 * theorem.additive:.0f}", f"{theorem.alpha:.2f}"
        print(f"| {learner!r} | {n} | {' | '.join(map(str, cells))} |", flush=True)

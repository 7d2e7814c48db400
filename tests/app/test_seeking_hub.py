import subprocess
import sys

import pandas as pd
import pytest

from delurk.loaders.simulator import simulate

_MEASURED = """
import resource, sys, delurk
with delurk.open() as community:
    for target in ("hub", "u1"):
        for model in ("learned", "paper"):
            found = community.seek(target, model=model)
            assert len(found) > 1 and found.attrs["model"] == model
print(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss)
"""


@pytest.mark.slow
@pytest.mark.skipif(sys.platform != "linux", reason="ru_maxrss is in kilobytes only there")
def test_a_target_or_intermediate_with_100_000_followers_fits_in_2_gb(community):
    follows = simulate(100_000, 1_000_000, 0, 0).tables["follows"].to_pandas()
    users = [f"u{number}" for number in range(100_000)]
    times = follows["time"].sample(len(users), random_state=0).array
    fans = pd.DataFrame({"follower": users, "followee": "hub", "time": times})
    back = pd.DataFrame({"follower": "hub", "followee": users[:2_000], "time": times.max()})
    community.load("follows", follows, fans, back)
    result = subprocess.run([sys.executable, "-c", _MEASURED], capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    print(f"Peak: {int(result.stdout) / 2**20:.2f} GB")
    assert int(result.stdout) < 2 * 2**20

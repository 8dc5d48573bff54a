"""Why a run did not start or did not succeed: the reasons, and the checks that find them."""

"""The checker and the validator that are proved sound in Coq, as docs/proofs.md explains."""

from tallyproof.verified.install import install_checker, installed_checker
from tallyproof.verified.run import Outcome, recheck, run_checker

__all__ = ["Outcome", "install_checker", "installed_checker", "recheck", "run_checker"]

"""The certificate checker that is proved sound in Coq. docs/proofs.md says what that means."""

from tallyproof.verified.install import install_checker, installed_checker
from tallyproof.verified.run import Outcome, recheck, run_checker

__all__ = ["Outcome", "install_checker", "installed_checker", "recheck", "run_checker"]

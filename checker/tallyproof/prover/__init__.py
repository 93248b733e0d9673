"""The static prover. docs/prover.md explains the method, and docs/prover.md its rules.

An operation in a given round is written as one number, its *stamp*: round * operations + op.
Within a client, stamps are in program order.
"""

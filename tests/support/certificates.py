"""Taking a certificate apart."""

from tallyproof.prover.certificate import Certificate, read_frame


def unpack(data):
    frame = read_frame(data)
    return Certificate(frame.digest, *(section.astype("int64") for section in frame.sections))

from scralign._labels.limits import MAX_LICENCE_BYTES as MAX_LICENCE_BYTES

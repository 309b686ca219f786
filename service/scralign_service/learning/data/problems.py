from scralign._wording import listed as listed

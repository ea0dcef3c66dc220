"""The forms that an entry's name may take, and the scanners that find them in text."""

"""Sound as arrays: decoding, front ends, patches and resynthesis."""

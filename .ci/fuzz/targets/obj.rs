#![no_main]

gpurt_fuzz::target!(|data| gpurt_fuzz::read_model(data, "input.obj"));

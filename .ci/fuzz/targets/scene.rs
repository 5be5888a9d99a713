#![no_main]

gpurt_fuzz::target!(gpurt_fuzz::read_scene);

// A user who agrees to every login: it only follows redirects.
fetch(process.argv.at(-1));

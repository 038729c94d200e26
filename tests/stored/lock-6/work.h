typedef unsigned (*step)(unsigned);
unsigned rare(unsigned), usual(unsigned), work(unsigned, step *);

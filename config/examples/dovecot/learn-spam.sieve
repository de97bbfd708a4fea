# A user has moved a message into Junk.
require ["vnd.dovecot.pipe", "copy", "imapsieve"];

pipe :copy "synsift-learn" ["spam"];

# A user has moved a message out of Junk. Deleting it says nothing about it.
require ["vnd.dovecot.pipe", "copy", "imapsieve", "environment", "variables", "regex", "special-use"];

if environment :matches "imap.mailbox" "*" {
  set "mailbox" "${1}";
}
if anyof (
  specialuse_exists "${mailbox}" "\\Trash",
  specialuse_exists "${mailbox}" "\\Junk",
  string :regex "${mailbox}" "(^|[./])(Trash|Bin|Deleted( Items| Messages)?|Junk( E-?mail)?|Spam)($|[./])"
) {
  stop;
}
if environment :matches "imap.user" "*" {
  pipe :copy "synsift-learn" ["ham", "${1}"];
}

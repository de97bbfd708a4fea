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
pipe :copy "synsift-learn" ["ham"];

# A user has moved a message out of Junk. Deleting it says nothing about it.
require ["vnd.dovecot.pipe", "copy", "imapsieve", "environment", "variables", "regex", "special-use"];

if environment :matches "imap.mailbox" "*" {
  set "mailbox" "${1}";
}
if anyof (
  specialuse_exists "${mailbox}" "\\Trash",
  specialuse_exists "${mailbox}" "\\Junk",
  # Mail programs make folders of their own, in the user's language and without those marks.
  string :regex :comparator "i;ascii-casemap" "${mailbox}" [
    "(^|[./])(Trash|Bin|Deleted( Items| Messages)?|Junk([ -]E-?mail| Mail)?|Spam)($|[./])",
    "(^|[./])(Papierkorb|Gelöschte?( [a-z]+)?|Corbeille|Éléments supprimés|Courrier indésirable)($|[./])",
    "(^|[./])(Papelera|Elementos eliminados|Correo no deseado|Lixeira|Itens excluídos)($|[./])",
    "(^|[./])(Cestino|Posta (eliminata|indesiderata)|Prullenbak|Verwijderde items|Ongewenste e-mail)($|[./])",
    "(^|[./])(Papperskorg(en)?|Papirkurv|Roskakori|Kosz|Koš|Корзина|Удаленные|Спам|已删除(邮件)?|ゴミ箱)($|[./])"
  ]
) {
  stop;
}
if environment :matches "imap.user" "*" {
  pipe :copy "synsift-learn" ["ham", "${1}"];
}

; A merge sort of random numbers. Arguments: the length of the list, the seed.
(define size (string->number (car *args*)))
(define state (string->number (cadr *args*)))

(define (draw)
  (set! state (modulo (+ (* state 1103) 12345) 65521))
  state)

(define (draws count) (if (= count 0) '() (cons (draw) (draws (- count 1)))))

(define (join left right)
  (cond ((null? left) right)
        ((null? right) left)
        ((< (car left) (car right)) (cons (car left) (join (cdr left) right)))
        (else (cons (car right) (join left (cdr right))))))

(define (join-pairs runs)
  (if (or (null? runs) (null? (cdr runs)))
      runs
      (cons (join (car runs) (cadr runs)) (join-pairs (cddr runs)))))

(define (sorted items)
  (let next ((runs (map list items)))
    (if (null? (cdr runs)) (car runs) (next (join-pairs runs)))))

(define numbers (sorted (draws size)))
(display (list-tail numbers (- size 20)))
(display (foldr (lambda (sum each) (modulo (+ (* sum 31) each) 1000003)) 0 numbers))
(newline)
